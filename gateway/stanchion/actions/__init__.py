"""An action: one state machine for held calls, the ledger and the approvers' queue."""
