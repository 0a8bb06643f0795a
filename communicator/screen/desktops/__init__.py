"""Each system's windows, keyboard and mouse."""

import sys

from communicator.screen.desktops.base import Desktop


def open_desktop() -> Desktop:
    if sys.platform == "win32":
        from communicator.screen.desktops.windows import WindowsDesktop as Own
    elif sys.platform == "darwin":
        from communicator.screen.desktops.macos import MacDesktop as Own
    else:
        from communicator.screen.desktops.x11 import X11Desktop as Own
    return Own()
