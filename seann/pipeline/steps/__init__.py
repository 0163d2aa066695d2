"""One function for each rule: read, call, write. A module here imports only what its stage uses."""
