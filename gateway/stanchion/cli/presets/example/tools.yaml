  # Examples. Replace them with your own.
  lookup_order: {risk: read, result: trusted} # results are untrusted unless you say so
  refund:
    risk: write
    arguments:
      order_id: {from: [user, trusted_tool]} # refuse a number that the model made up
