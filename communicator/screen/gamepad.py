"""A virtual Xbox 360 controller. The system unplugs it when this process ends, however that happens."""

from communicator.errors import GameError
from communicator.screen.inputs import PAD_AXES, PAD_BUTTONS, Inputs


class Gamepad:
    def __init__(self) -> None:
        try:
            import vgamepad

            self._pad, self._buttons = vgamepad.VX360Gamepad(), vgamepad.XUSB_BUTTON
        except Exception as error:  # without its driver, vgamepad raises a bare Exception
            raise GameError(
                f"There is no virtual gamepad ({error}). Run 'pip install vgamepad', which on Windows also "
                "installs the ViGEmBus driver, and on Linux needs access to /dev/uinput. Or use only keys "
                "and the mouse."
            ) from error

    def hold(self, inputs: Inputs) -> None:
        pad, amounts = self._pad, dict(inputs.axes)
        pad.reset()
        for name in inputs.buttons.intersection(PAD_BUTTONS):
            pad.press_button(self._buttons[name.replace("pad_", "XUSB_GAMEPAD_", 1).upper()])
        left_x, left_y, right_x, right_y, left, right = (min(max(amounts.get(n, 0), -1), 1) for n in PAD_AXES)
        pad.left_joystick_float(left_x, left_y)
        pad.right_joystick_float(right_x, right_y)
        pad.left_trigger_float(max(left, 0))
        pad.right_trigger_float(max(right, 0))
        pad.update()
