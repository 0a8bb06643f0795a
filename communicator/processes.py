"""How child processes are started."""

import subprocess
import sys
from typing import Any

# Popen arguments that keep the terminal's Ctrl+C from a child, so that the trainer can stop it in order.
OWN_PROCESS_GROUP: dict[str, Any]
if sys.platform == "win32":
    OWN_PROCESS_GROUP = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
else:
    OWN_PROCESS_GROUP = {"start_new_session": True}
