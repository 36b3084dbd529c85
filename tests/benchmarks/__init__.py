"""Each benchmark runs in a scratch HOME. These variables would lead it back to the real ledger and cap."""

import os

for name in ("XDG_STATE_HOME", "PI_CODING_AGENT_DIR"):
    os.environ.pop(name, None)
