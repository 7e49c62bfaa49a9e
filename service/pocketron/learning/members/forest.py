"""Extremely randomised trees (Geurts, Ernst and Wehenkel, 2006) over the window of kept samples.

One tree is grown anew now and then. A leaf holds no counts but a chain of its samples, and the
latest of them vote. So a tree learns between growths.
"""

from collections.abc import Iterator

import numpy as np

from pocketron.learning.compiled.arrays import (
    SIZE,
    Floats,
    Integers,
    Records,
    Sizes,
    column,
    part,
    scratch,
    table,
)
from pocketron.learning.compiled.compiling import compiled, in_python, inlined
from pocketron.learning.members.member import Member, Output, Shares, hashed
from pocketron.learning.members.window import (
    CATEGORIES,
    NUMBERS,
    Window,
    column_of,
    room_for,
    votes_to_logits,
)
from pocketron.learning.sample import NUMBER, Sample

TREES, MOST_NODES = 24, 2048
LONGEST_WAIT = 128  # samples from one growth to the next
ROWS_A_WAIT = 32  # a small tree is cheap, and so is grown sooner
SMALLEST_SPLIT = 4
TRIES = 16  # random splits of a large node, of which the best is taken
ROWS_A_TRY = 3  # a small node gets fewer
JUDGES = 64  # at most so many of its samples judge them
VOTERS = 12
FADE = 0.95  # of a vote, with each later sample in its leaf
SMOOTHING = 0.6  # in trees' votes

_LEAF = 0


class Forest(Member):
    outputs = (Output("forest", 1.0, relative=True, follows_latest=True),)

    window: Window = part(Window)
    seen: int = column("i8")  # of the window's samples
    growths: int = column("i8")
    wait: int = column("i8", (0, LONGEST_WAIT))
    # A tree numbers the window's samples from 1 at its `start`. So a link of 0 ends a chain.
    starts: Integers = table((TREES,), column("i8"))
    # A node's `column` counts from 1, categories after numbers. Its `link` is to the first of its
    # two children, or in a leaf to its latest sample.
    nodes: Records = table(
        (TREES, "nodes"),
        threshold=column("f4", SIZE),
        column=column("u2", (0, NUMBERS + CATEGORIES)),
        link=column("u2"),
    )
    earlier: Integers = table((TREES, "links"), column("u2"))  # in the same leaf

    values: Floats = table((1 + NUMBERS + CATEGORIES,), scratch("f4"))  # of the sample at hand
    leaves: Integers = table((TREES,), scratch("u4"))
    moving: Integers = table((TREES,), scratch("u4"))
    voters: Integers = table((VOTERS,), scratch("u4"))
    # For growing.
    random: int = scratch("i8")
    spans: Records = table(("nodes",), start=scratch("u2"), end=scratch("u2"))  # of `order`
    order: Integers = table(("links",), scratch("u2"))  # rows of the window
    leaf_of: Integers = table(("links",), scratch("u2"))
    judges: Records = table((JUDGES,), row=scratch("u2"), label=scratch("u2"))
    sides: Integers = table(("labels", 2), scratch("i4"))

    def sizes(self, shared: Sizes) -> Sizes:
        room = room_for(self.window.samples)
        links = min(room, self.window.capacity + TREES * LONGEST_WAIT) + 1
        nodes = min(room, 2 * self.window.capacity, MOST_NODES)
        return {**shared, "nodes": nodes, "links": links if nodes else 0}

    def score(self, sample: Sample) -> None:
        votes, window, grown = sample.scores[self.row], self.window, min(self.growths, TREES)
        for label in range(sample.labels):
            votes[label] = 0.0
        _find_leaves(self, sample, grown)
        for tree in range(grown):
            link, before = int(self.nodes[tree, self.leaves[tree]].link), self.starts[tree] - 1
            oldest, vote = max(window.samples - window.capacity - before, 1), 1.0
            first_row, count, total = before % window.capacity, 0, 0.0
            while count < VOTERS and link >= oldest:
                row = np.uint32(first_row + link) % np.uint32(window.capacity)
                self.voters[count], count, total = row, count + 1, total + vote
                link, vote = int(self.earlier[tree, link]), vote * FADE
            vote = 1.0 / total  # a tree has one, which its voters share
            for row in self.voters[:count]:
                if 0 <= window.kept[row].label < sample.labels:
                    votes[window.kept[row].label] += vote * window.kept[row].weight
                vote *= FADE
        votes_to_logits(sample, votes, SMOOTHING)

    def learn(self, sample: Sample) -> None:
        """After `score`, and after the window has taken the sample."""
        window = self.window
        if not _has_columns(window):
            return
        self.seen = window.samples
        for tree in range(min(self.growths, TREES)):
            _chain(self, tree, self.leaves[tree], self.seen - self.starts[tree])
        self.wait = max(self.wait - 1, 0)
        if not self.wait:
            _grow(self, self.growths % TREES, sample.labels)
            self.growths += 1
            self.wait = min(min(self.seen, window.capacity) // ROWS_A_WAIT + 1, LONGEST_WAIT)

    def explain(self, sample: Sample, output: int, vector: int) -> Shares:
        return [("(forest)", 1.0)]

    def disagreements(self) -> Iterator[str]:
        links, is_leaf = self.nodes["link"].astype(int), self.nodes["column"] == _LEAF
        size, grown = links.shape[1], min(self.growths, TREES)
        if not (is_leaf | ((links > np.arange(size)) & (links + 1 < size))).all():
            yield "the forest's branches"
        ages = self.window.samples - self.starts[:grown, None]
        last = np.hstack([links * is_leaf, self.earlier])[:grown]
        # Each tree must have room for the samples that come before its turn.
        turns = (np.arange(grown)[:, None] - self.growths) % TREES
        most = self.window.capacity + (TREES - turns) * LONGEST_WAIT - max(self.wait, 1)
        if grown and (
            not in_python(_has_columns)(self.window) or (last > ages).any() or (ages > most).any()
        ):
            yield "the forest's leaves"


@inlined
def _has_columns(window: Window) -> bool:
    return window.capacity > 0 and window.number_columns + window.category_columns > 0


@inlined
def _code(key: int) -> float:
    """As much of a category's key as single precision holds."""
    return np.float32(key >> 8)  # type: ignore[return-value]


@inlined
def _side(column: int, threshold: float, value: float) -> int:
    return int((value > threshold) | ((value < threshold) & (column > NUMBERS)))


@compiled
def _find_leaves(self: Forest, sample: Sample, trees: int) -> None:
    window, values, leaves, at = self.window, self.values, self.leaves, -1
    for each in range(window.number_columns):
        values[1 + each] = window.fields[NUMBER, each].usual
    for each in range(window.category_columns):
        values[1 + NUMBERS + each] = 0
    for feature in sample.features[: sample.size]:
        about = sample.about[feature.slot]
        at = column_of(window, feature.sort, about.field, at)
        if at >= 0 and feature.sort == NUMBER:
            values[1 + at] = feature.value
        elif at >= 0:
            values[1 + NUMBERS + at] = _code(about.key)
    moving = self.moving
    for tree in range(trees):
        leaves[tree], moving[tree] = 0, tree
    while trees:  # a level of all trees at a time, so that they wait for memory together
        left = 0
        for tree in moving[:trees]:
            node = self.nodes[tree, leaves[tree]]
            child = node.link + _side(node.column, node.threshold, values[node.column])
            leaves[tree] = child if node.column != _LEAF else leaves[tree]
            moving[np.uint32(left)], left = tree, left + (node.column != _LEAF)
        trees = left


@inlined
def _chain(self: Forest, tree: int, leaf: int, link: int) -> None:
    self.earlier[tree, link] = self.nodes[tree, leaf].link
    self.nodes[tree, leaf].link = link


@inlined
def _draw(self: Forest, choices: int) -> int:
    self.random += 1
    return hashed(self.growths, self.random) * choices >> 32


@inlined
def _value(window: Window, column: int, row: int) -> float:
    if column <= NUMBERS:
        return window.numbers[np.uint32(column - 1), row]  # type: ignore[no-any-return]
    return _code(window.categories[np.uint32(column - 1 - NUMBERS), row])


@compiled
def _grow(self: Forest, tree: int, labels: int) -> None:
    """Level by level, until the leaves are pure or small, or the nodes are used up."""
    window, nodes, spans, order = self.window, self.nodes[tree], self.spans, self.order
    rows = min(window.samples, window.capacity)
    for row in range(rows):
        order[row] = row
    for node in nodes:
        node.threshold = node.column = node.link = 0
    self.random, spans[0].start, spans[0].end = 0, 0, rows
    at, used = 0, 1
    while at < used:
        node, start, end = nodes[at], int(spans[at].start), int(spans[at].end)
        own = order[start:end]
        if len(own) >= SMALLEST_SPLIT and used + 2 <= min(rows, MOST_NODES):
            _choose_split(self, tree, at, own, labels)
        column, threshold, left = int(node.column), node.threshold, 0
        if column == _LEAF:
            for row in own:
                self.leaf_of[row] = at
        else:
            for place in range(len(own)):
                row = own[place]
                own[place], own[np.uint32(left)] = own[np.uint32(left)], row
                left += 1 - _side(column, threshold, _value(window, column, row))
            spans[used].start, spans[used].end = start, start + left
            spans[used + 1].start, spans[used + 1].end = start + left, end
            node.link, used = used, used + 2
        at += 1
    self.starts[tree] = window.samples - rows
    for link in range(len(self.earlier[tree])):
        self.earlier[tree, link] = 0
    oldest = self.starts[tree] % window.capacity
    for place in range(rows):
        _chain(
            self, tree, self.leaf_of[oldest + place - rows * (oldest + place >= rows)], place + 1
        )


@compiled
def _choose_split(self: Forest, tree: int, at: int, rows: Integers, labels: int) -> None:
    """By Gini's impurity. A threshold lies between two of the rows' values, at any scale."""
    window, node, sides, best = self.window, self.nodes[tree, at], self.sides, 0.0
    for row in rows:
        if window.kept[row].label != window.kept[rows[0]].label:
            break
    else:
        return
    count = 0
    for row in rows[:: len(rows) // JUDGES + 1]:
        self.judges[count].row, self.judges[count].label = row, window.kept[row].label
        count += 0 <= window.kept[row].label < labels
    for _ in range(min(2 + len(rows) // ROWS_A_TRY, TRIES)):
        column = 1 + _draw(self, window.number_columns + window.category_columns)
        column += NUMBERS - window.number_columns if column > window.number_columns else 0
        threshold = other = _value(window, column, rows[_draw(self, len(rows))])
        for _ in range(8):
            other = _value(window, column, rows[_draw(self, len(rows))])
            if other != threshold:
                break
        if column <= NUMBERS:
            between = threshold + (other - threshold) * _draw(self, 1024) / 1024
            threshold = float(np.float32(between))  # as the node will hold it
        for label in range(labels):
            sides[label, 0] = sides[label, 1] = 0
        for judge in self.judges[:count]:
            sides[judge.label, _side(column, threshold, _value(window, column, judge.row))] += 1
        left = right = left_squares = right_squares = 0
        for label in range(labels):
            left, left_squares = left + sides[label, 0], left_squares + sides[label, 0] ** 2
            right, right_squares = right + sides[label, 1], right_squares + sides[label, 1] ** 2
        purity = left_squares / left + right_squares / right if left and right else 0.0
        if purity > best:
            best, node.column, node.threshold = purity, column, threshold
