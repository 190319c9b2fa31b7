"""Speed: beside the peers, through each door, and as inputs grow."""
