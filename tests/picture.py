"""Takes the README's picture of the real screen: picture.py FILE.png

It watches the tests' service until that has stalled a few times, and jumps to the highest peak.
"""

import shutil
import sys
import tempfile
from contextlib import closing

import pyte
from PIL import Image, ImageDraw, ImageFont

from harness import PMUTOP, SERVICE, Processes, Terminal

SIZE = (100, 20)
CELL = (10, 20)
MARGIN = 12
INK, PAPER = "#d8dee9", "#14171c"
# Glyphs that fill a part of their cell, as left, top, right and bottom in eighths.
BLOCKS = {
    **{chr(0x2580 + height): (0, 8 - height, 8, 8) for height in range(1, 9)},
    **{chr(0x2590 - width): (0, 0, width, 8) for width in range(1, 8)},
    "━": (0, 3, 8, 5),
}


def colour(name, usual):
    return usual if name == "default" else f"#{name}"


def draw_cell(draw, fonts, x, y, cell):
    ink, paper = colour(cell.fg, INK), colour(cell.bg, PAPER)
    width, height = CELL

    def fill(left, top, right, bottom, paint):
        corners = [x + left * width / 8, y + top * height / 8]
        draw.rectangle(corners + [x + right * width / 8 - 1, y + bottom * height / 8 - 1], paint)

    fill(0, 0, 8, 8, paper)
    if cell.data in BLOCKS:
        fill(*BLOCKS[cell.data], ink)
    else:
        draw.text((x, y), cell.data.replace("⏎", "↵"), ink, fonts[cell.bold])
    if cell.underscore:
        draw.line([x, y + height - 2, x + width, y + height - 2], ink)


def render(view, size, path):
    screen = pyte.Screen(*size)
    capture = view.tmux("capture-pane -p -e -N")
    pyte.Stream(screen).feed(capture.removesuffix("\n").replace("\n", "\r\n"))
    fonts = [ImageFont.truetype(f"DejaVuSansMono{style}.ttf", 16) for style in ("", "-Bold")]
    image = Image.new("RGB", [n * cell + 2 * MARGIN for n, cell in zip(size, CELL)], PAPER)
    draw = ImageDraw.Draw(image)
    for row in range(screen.lines):
        for column in range(screen.columns):
            x, y = MARGIN + column * CELL[0], MARGIN + row * CELL[1]
            draw_cell(draw, fonts, x, y, screen.buffer[row][column])
    image.save(path, optimize=True)


def main():
    with tempfile.TemporaryDirectory(prefix="demo-") as folder, closing(Processes()) as processes:
        service = processes.workload("stalls 60 2.4", program=shutil.copy(SERVICE, folder))
        with closing(Terminal(folder, PMUTOP, "-p", service.pid, size=SIZE)) as view:
            for _ in range(7):
                service.stdout.readline()
            view.press("^")
            view.expect("peak 1")
            view.press("}", "}")
            service.stdout.readline()
            view.expect_top("rehash_table")
            render(view, SIZE, sys.argv[1])


if __name__ == "__main__":
    main()
