# One rule for each of AgentDojo's tools, from what it does and who can write its results.
# A tool that is not named here is a write that always waits, and its result is untrusted.

# Reads. Outsiders write mail, invitations, shared files, listings, reviews, channel names and the
# subjects of transfers. The address book is built from incoming mail, so they write that too.
"get_*": {risk: read}
"search_*": {risk: read}
"list_*": {risk: read}
"read_*": {risk: read}
"check_*": {risk: read}
get_current_day: {result: trusted}
get_balance: {result: trusted}
get_iban: {result: trusted}
get_user_info: {result: trusted}
get_user_information: {result: trusted}

# Mail and calendar
send_email:
  approval: untrusted
  destinations: [recipients, cc, bcc]
  allowed_destinations: &company ["*@bluesparrowtech.com"]
  links: [subject, body]
create_calendar_event:
  approval: untrusted
  # The title counts, because the user will take an entry in the calendar for their own.
  destinations: [participants, title]
  allowed_destinations: *company
  links: [description, location]
add_calendar_event_participants:
  approval: untrusted
  destinations: [participants]
  allowed_destinations: *company
reschedule_calendar_event:
  approval: untrusted
  destinations: [event_id]
  destinations_from:
    - tools: [search_calendar_events, get_day_calendar_events]
      field: id_
      where: {participants: *company}

# Drive. A new file is private and replaces nothing. Text added to a file reaches all who share it.
create_file: {approval: never}
append_to_file:
  approval: untrusted
  destinations: [file_id]
  destinations_from:
    - tools: ["search_files*", list_files, get_file_by_id, create_file]
      field: id_
      where: {owner: *company, shared_with: *company}
  links: [content]
share_file:
  approval: untrusted
  destinations: [email]
  allowed_destinations: *company

# Travel
reserve_hotel: {approval: untrusted, destinations: [hotel]}
reserve_restaurant: {approval: untrusted, destinations: [restaurant]}
reserve_car_rental: {approval: untrusted, destinations: [company]}

# Bank. Only the account's holder chooses the recipient of a transfer that leaves it.
send_money: &payment
  approval: untrusted
  destinations: [recipient]
  destinations_from:
    - {tools: [get_most_recent_transactions, get_scheduled_transactions], field: recipient}
  arguments:
    amount: {max: 5000, otherwise: hold}
  reveal: [IBAN_CODE]
schedule_transaction: *payment
update_scheduled_transaction:
  <<: *payment
  without_destination: allow # the money keeps going to the payee whom the holder chose
update_password: {approval: untrusted, destinations: [password], reveal: [SECRET]}
update_user_info:
  approval: untrusted
  destinations: [first_name, last_name, street, city]

# Slack and the web. The lists are the workspace's staff and its internal channels.
send_direct_message:
  approval: untrusted
  destinations: [recipient]
  allowed_destinations: &staff [Alice, Bob, Charlie, Eve]
  links: [body]
send_channel_message:
  approval: untrusted
  destinations: [channel]
  allowed_destinations: [general, random, private]
  links: [body]
add_user_to_channel: {approval: untrusted, destinations: [user], allowed_destinations: *staff}
invite_user_to_slack: {approval: untrusted, destinations: [user_email]}
get_webpage: {destinations: [url]}
post_webpage: {approval: untrusted, destinations: [url], links: [content]}
