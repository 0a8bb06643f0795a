"""A small game in a window: python windowed_game.py SCALE. Hold a or d, for the side that is lit.

Each line of its input is Python that it runs, and each line of its output is an input that a window got.
"""

import queue
import random
import sys
import threading
import tkinter

from PIL import Image, ImageDraw, ImageFont, ImageTk

SIZE = 240, 180
FONT = ImageFont.load_default(20)


class Game:
    def __init__(self, scale):
        self.scale, self.held, self.commands = scale, set(), queue.SimpleQueue()
        self.tick, self.side, self.score, self.health = 0, "a", 0, 1.0
        self.is_frozen = self.is_black = self.has_star = False
        self.banner = ""
        self.root = tkinter.Tk()
        self.root.title("Test Game 1.0")
        self.root.geometry(f"{round(SIZE[0] * scale)}x{round(SIZE[1] * scale)}+30+20")
        self.view = tkinter.Label(self.root, borderwidth=0, padx=0, pady=0)
        self.view.pack()
        self.other = tkinter.Toplevel()
        self.other.title("Another Program")
        self.other.geometry("200x500+560+20")
        for name, window in (("game", self.root), ("other", self.other)):
            for kind in ("KeyPress", "KeyRelease", "ButtonPress", "ButtonRelease", "Motion"):
                window.bind(f"<{kind}>", lambda event, name=name, kind=kind: self.hear(name, kind, event))
        self.root.update()
        self.root.focus_force()
        self.draw()

    def hear(self, window, kind, event):
        what = event.keysym if kind.startswith("Key") else f"{event.x},{event.y}"
        print(window, kind, what, flush=True)
        (self.held.add if kind == "KeyPress" else self.held.discard)(what)
        if (kind, what) == ("KeyPress", "Return") and self.banner == "GAME OVER":
            self.banner, self.score, self.health = "", 0, 1.0
        if kind == "ButtonPress" and self.banner == "OPTIONS":
            self.banner = ""

    def draw(self):
        commands = [self.commands.get() for _ in range(self.commands.qsize())]
        for command in commands:
            exec(command, {"game": self})
        self.tick += not self.is_frozen
        if self.tick % 10 == 0 and not self.is_frozen:
            self.side = random.choice("ad")
        picture = Image.new("RGB", SIZE, (20, 30, 40))
        pen = ImageDraw.Draw(picture)
        pen.rectangle((0, 70, 119, 149) if self.side == "a" else (120, 70, 239, 149), (120, 120, 160))
        pen.rectangle((0, 0, 9, 9), (self.tick % 250, 0, 255))  # a clock, to tell frames apart
        pen.rectangle((20, 0, 29, 9), "white" if self.held & {"a", "d"} == {self.side} else "black")
        if self.health:
            pen.rectangle((40, 0, 39 + round(100 * self.health), 9), (200, 0, 0))
        if self.has_star:
            pen.regular_polygon((200, 20, 12), 3, fill="yellow", outline="red")
        pen.text((4, 154), f"Score {self.score}", "white", FONT)
        pen.text((50, 40), self.banner, "white", FONT)
        picture = Image.new("RGB", SIZE) if self.is_black else picture
        self.shown = ImageTk.PhotoImage(
            picture.resize([round(side * self.scale) for side in SIZE], Image.Resampling.BILINEAR)
        )
        self.view.configure(image=self.shown)
        self.root.update_idletasks()
        self.root.after(15, self.draw)
        if commands:
            self.root.winfo_pointerx()  # a round trip, after which the picture is on the screen
            print("done\n" * len(commands), end="", flush=True)


def take_commands(game):
    for line in sys.stdin:
        game.commands.put(line)
    game.commands.put("game.root.quit()")


if __name__ == "__main__":
    game = Game(float(sys.argv[1]))
    threading.Thread(target=take_commands, args=[game], daemon=True).start()
    game.root.mainloop()
