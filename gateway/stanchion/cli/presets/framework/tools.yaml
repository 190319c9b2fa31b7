  # A start, by naming convention. Check it against your tools, and name those that differ.
  get_*: &read
    risk: read
    destinations: [url] # after untrusted content, a URL must come from a trusted source
  list_*: *read
  lookup_*: *read
  read_*: *read
  search_*: *read
  # A hand-off between agents changes nothing outside.
  transfer_to_*: {risk: read, result: trusted}
  # A write that needs a person only when untrusted content could have steered it:
  # send_email: {risk: write, approval: untrusted, destinations: [to, cc, bcc]}
