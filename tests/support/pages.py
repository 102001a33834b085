"""Reads a report as a browser would, and its plots back into numbers."""

import re
from html.parser import HTMLParser
from pathlib import Path

import numpy as np

VOID = {"meta", "img"}
TAGS = re.compile(
    "html|head|meta|title|style|body|main|header|footer|section|div|span|p|h1|h2|ul|li|i|b|bdi|img|"
    "code|pre|dl|dt|dd|figure|figcaption|svg|defs|circle|path|use|line|text|polyline|g|table|tr|th|td"
)
MOST_BYTES = 400_000


class Node:
    def __init__(self, tag, attributes):
        self.tag, self.attributes, self.children = tag, dict(attributes), []

    @property
    def text(self):
        return "".join(c if isinstance(c, str) else c.text for c in self.children)

    def find(self, tag, *classes):
        found = []
        for child in (c for c in self.children if isinstance(c, Node)):
            if child.tag == tag and set(classes) <= set(child.attributes.get("class", "").split()):
                found.append(child)
            found += child.find(tag, *classes)
        return found

    def titled(self, tag, heading, title):
        (found,) = (n for n in self.find(tag) if [h.text for h in n.find(heading)] == [title])
        return found

    def section(self, title):
        return self.titled("section", "h2", title)

    def figure(self, title):
        return self.titled("figure", "figcaption", title)

    def place(self, name):
        return float(self.attributes[name].rstrip("%"))

    def scale(self, axis):
        """From places in the frame to values, going by the tick labels alone."""
        anchor, ticks = "middle" if axis == "x" else "end", []
        for label in self.find("text"):
            number = re.fullmatch(r"(-?[\d.]+)(%|k|)", label.text)
            if number and label.attributes["text-anchor"] == anchor:
                value = float(number[1]) * {"%": 0.01, "k": 1000, "": 1}[number[2]]
                ticks.append((label.place(axis), value))
        return np.poly1d(np.polyfit(*zip(*ticks, strict=True), 1))

    def steps(self, series):
        """A histogram's edges, as places, and its heights."""
        (line,) = self.find("polyline", f"s{series}")
        points = np.array([p.split(",") for p in line.attributes["points"].split()], dtype=float)
        return points[::2, 0], self.scale("y")(points[2::2, 1])

    def marks(self, series):
        """The places of a series' marks, as rows of x and y."""
        (plot,) = self.find("div", "plot")
        uses = [u for u in plot.find("use") if u.attributes["href"][-1] == str(series)]
        return np.array([(u.place("x"), u.place("y")) for u in uses])


class Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.open = [Node("", [])]

    def handle_starttag(self, tag, attributes):
        assert TAGS.fullmatch(tag)
        for name, value in attributes:
            assert not name.startswith("on")
            assert name not in ("href", "src") or value.startswith(("#", "data:image/png;"))
        node = Node(tag, attributes)
        self.open[-1].children.append(node)
        if tag not in VOID:
            self.open.append(node)

    def handle_endtag(self, tag):
        assert self.open.pop().tag == tag

    def handle_data(self, data):
        self.open[-1].children.append(data)


def read_page(path="report.html"):
    """Checks that the page is small, well formed and self-contained, with no undefined number."""
    content = Path(path).read_bytes()
    text = content.decode()
    assert len(content) < MOST_BYTES
    assert not re.search(r"\b(nan|inf)\b|\(null\)|url\(|@import", re.sub('src="[^"]*"', "", text))
    parser = Parser()
    parser.feed(text)
    (root,) = parser.open
    return root
