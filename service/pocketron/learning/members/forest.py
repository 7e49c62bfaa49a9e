"""Extremely randomised trees (Geurts, Ernst and Wehenkel, 2006) over the window of kept samples.

One tree is grown anew now and then. A leaf holds no counts but a chain of its samples, and the
latest of them vote. So a tree learns between growths.
"""

import numpy as np

from pocketron.learning.columns import COUNT, SIZE, Sizes, scratch, table
from pocketron.learning.indexes import NUMBER
from pocketron.learning.members.member import Member, Output, Shares, titled
from pocketron.learning.members.window import CATEGORIES, NUMBERS, Window, room_for
from pocketron.learning.sample import Sample
from pocketron.limits import CLASSES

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

LEAF = 0


class Forest(Member):
    saved = {"growths": COUNT, "wait": (0, LONGEST_WAIT)}

    def __init__(self, window: Window) -> None:
        super().__init__(Output("forest", 1.0, relative=True, follows_latest=True))
        self.window = window
        self.growths = self.wait = 0
        # A tree numbers the window's samples from 1 at its start. So a link of 0 ends a chain.
        self.starts = table(TREES, kind="i8")
        # A node's column counts from 1, categories after numbers. Its link is to the first of its
        # two children, or in a leaf to its latest sample.
        self.thresholds = table(TREES, "nodes", kind="f4", bounds=SIZE)
        self.columns = table(TREES, "nodes", kind="u2", bounds=(0, NUMBERS + CATEGORIES))
        self.links = table(TREES, "nodes", kind="u2")
        self.earlier = table(TREES, "links", kind="u2")  # in the same leaf

        self.values = scratch(1 + NUMBERS + CATEGORIES, kind="f4")  # of the sample at hand
        self.leaves = scratch(TREES, kind="i8")
        self.voters = scratch(VOTERS, kind="i8")
        # For growing.
        self.draws = 0
        self.spans = scratch("nodes", 2, kind="i8")  # of `order`
        self.order = scratch("links", kind="u2")  # rows of the window
        self.leaf_of = scratch("links", kind="u2")
        self.sides = scratch(CLASSES, 2, kind="i8")

    def sizes(self, shared: Sizes) -> Sizes:
        room = room_for(self.window.samples)
        links = min(room, self.window.capacity + TREES * LONGEST_WAIT) + 1
        nodes = min(room, 2 * self.window.capacity, MOST_NODES)
        return {"nodes": nodes, "links": links if nodes else 0}

    def disagreements(self) -> list[str]:
        links = np.asarray(self.links, int)
        is_leaf = np.equal(self.columns, LEAF)
        window = self.window
        size = links.shape[1]
        goes_down = (links > np.arange(size)) & (links + 1 < size)
        known = [*range(window.number_columns + 1)]
        known += range(NUMBERS + 1, NUMBERS + 1 + window.category_columns)
        if not ((is_leaf | goes_down) & np.isin(self.columns, known)).all():
            return ["the forest's branches"]
        grown = min(self.growths, TREES)
        ages = window.samples - np.asarray(self.starts)[:grown, None]
        last = np.hstack([links * is_leaf, self.earlier])[:grown]
        # Each tree must have room for the samples that come before its turn.
        turns = (np.arange(grown)[:, None] - self.growths) % TREES
        most = window.capacity + (TREES - turns) * LONGEST_WAIT - max(self.wait, 1)
        is_wrong = not self._has_columns() or (last > ages).any() or (ages > most).any()
        return ["the forest's leaves"] if grown and is_wrong else []

    def explain(self, sample: Sample, output: int, vector: int) -> Shares:
        return np.ones(1), np.full((1, 2), titled("(forest)"))

    def score(self, sample: Sample) -> None:
        for label in range(sample.labels):
            sample.scores[self.row, label] = 0.0
        self._find_leaves(sample)
        for tree in range(min(self.growths, TREES)):
            self._vote(sample, tree)
        self.window.votes_to_logits(sample, self.row, SMOOTHING)

    def _vote(self, sample: Sample, tree: int) -> None:
        """A tree has one vote, which the latest samples in its leaf share."""
        window = self.window
        link = self.links[tree, self.leaves[tree]]
        before = self.starts[tree] - 1
        oldest = max(window.samples - window.capacity - before, 1)
        first_row = before % window.capacity
        count = 0
        vote = 1.0
        total = 0.0
        while count < VOTERS and link >= oldest:
            row = first_row + link
            while row >= window.capacity:
                row -= window.capacity
            self.voters[count] = row
            count += 1
            total += vote
            vote *= FADE
            link = self.earlier[tree, link]
        vote = 1.0 / max(total, 1.0)
        for voter in range(count):
            row = self.voters[voter]
            if 0 <= window.labels[row] < sample.labels:
                sample.scores[self.row, window.labels[row]] += vote * window.weights[row]
            vote *= FADE

    def _find_leaves(self, sample: Sample) -> None:
        window = self.window
        for column in range(window.number_columns):
            self.values[1 + column] = window.usual[column]
        for column in range(window.category_columns):
            self.values[1 + NUMBERS + column] = 0
        column = -1
        for place in range(sample.size):
            slot = sample.slots[place]
            column = window.column_of(sample.sorts[place], sample.field_of[slot], column)
            if column >= 0 and sample.sorts[place] == NUMBER:
                self.values[1 + column] = sample.values[place]
            elif column >= 0:
                self.values[1 + NUMBERS + column] = _code(sample.key_of[slot])
        self.leaves[:] = 0
        is_moving = True
        while is_moving:  # a level of all trees at a time, so that they wait for memory together
            is_moving = False
            for tree in range(min(self.growths, TREES)):
                node = self.leaves[tree]
                column = self.columns[tree, node]
                side = _side(column, self.thresholds[tree, node], self.values[column])
                self.leaves[tree] = node if column == LEAF else self.links[tree, node] + side
                is_moving |= column != LEAF

    def learn(self, sample: Sample) -> None:
        """After the window has taken the sample."""
        samples = self.window.samples
        if samples and samples & (samples - 1) == 0:
            self.make_room({})
        if not self._has_columns():
            return
        for tree in range(min(self.growths, TREES)):
            self._chain(tree, self.leaves[tree], samples - self.starts[tree])
        self.wait = max(self.wait - 1, 0)
        if not self.wait:
            self._grow(self.growths % TREES, sample.labels)
            self.growths += 1
            self.wait = min(min(samples, self.window.capacity) // ROWS_A_WAIT + 1, LONGEST_WAIT)

    def _has_columns(self) -> bool:
        return self.window.number_columns + self.window.category_columns > 0

    def _chain(self, tree: int, leaf: int, link: int) -> None:
        self.earlier[tree, link] = self.links[tree, leaf]
        self.links[tree, leaf] = link

    def _draw(self, choices: int) -> int:
        self.draws += 1
        return self.hashed(self.growths, self.draws) * choices >> 32

    def _value(self, column: int, row: int) -> float:
        if column <= NUMBERS:
            return float(self.window.numbers[column - 1, row])
        return _code(self.window.categories[column - 1 - NUMBERS, row])

    def _grow(self, tree: int, labels: int) -> None:
        """Level by level, until the leaves are pure or small, or the nodes are used up."""
        rows = min(self.window.samples, self.window.capacity)
        for row in range(rows):
            self.order[row] = row
        self.thresholds[tree, :] = 0
        self.columns[tree, :] = 0
        self.links[tree, :] = 0
        self.earlier[tree, :] = 0
        self.draws = self.spans[0, 0] = node = 0
        self.spans[0, 1] = rows
        used = 1
        while node < used:
            start = self.spans[node, 0]
            end = self.spans[node, 1]
            if end - start >= SMALLEST_SPLIT and used + 2 <= min(rows, MOST_NODES):
                self._choose_split(tree, node, start, end, labels)
            if self.columns[tree, node] == LEAF:
                for place in range(start, end):
                    self.leaf_of[self.order[place]] = node
            else:
                self.spans[used, 0] = start
                self.spans[used, 1] = self.spans[used + 1, 0] = self._divide(tree, node, start, end)
                self.spans[used + 1, 1] = end
                self.links[tree, node] = used
                used += 2
            node += 1
        self.starts[tree] = self.window.samples - rows
        row = self.starts[tree] % self.window.capacity
        for link in range(1, rows + 1):
            self._chain(tree, self.leaf_of[row], link)
            row = row + 1 if row + 1 < rows else 0

    def _divide(self, tree: int, node: int, start: int, end: int) -> int:
        """Put the rows of the node's first child first. Gives where they end."""
        column = self.columns[tree, node]
        threshold = self.thresholds[tree, node]
        middle = start
        for place in range(start, end):
            row = self.order[place]
            self.order[place] = self.order[middle]
            self.order[middle] = row
            middle += 1 - _side(column, threshold, self._value(column, row))
        return middle

    def _choose_split(self, tree: int, node: int, start: int, end: int, labels: int) -> None:
        """A threshold lies between two of the rows' values, at any scale."""
        window = self.window
        for place in range(start, end):
            if window.labels[self.order[place]] != window.labels[self.order[start]]:
                break
        else:
            return
        best = 0.0
        for _ in range(min(2 + (end - start) // ROWS_A_TRY, TRIES)):
            column = 1 + self._draw(window.number_columns + window.category_columns)
            column += NUMBERS - window.number_columns if column > window.number_columns else 0
            threshold = other = self._value(column, self.order[start + self._draw(end - start)])
            for _ in range(8):
                other = self._value(column, self.order[start + self._draw(end - start)])
                if other != threshold:
                    break
            if column <= NUMBERS:
                threshold += (other - threshold) * self._draw(1024) / 1024
            purity = self._purity(column, threshold, start, end, labels)
            if purity > best:
                best = purity
                self.columns[tree, node] = column
                self.thresholds[tree, node] = threshold

    def _purity(self, column: int, threshold: float, start: int, end: int, labels: int) -> float:
        """Of a split, by Gini's impurity."""
        for label in range(labels):
            self.sides[label, 0] = self.sides[label, 1] = 0
        place = start
        stride = (end - start) // JUDGES + 1
        while place < end:
            row = self.order[place]
            if 0 <= self.window.labels[row] < labels:
                side = _side(column, threshold, self._value(column, row))
                self.sides[self.window.labels[row], side] += 1
            place += stride
        left = right = left_squares = right_squares = 0.0
        for label in range(labels):
            left += self.sides[label, 0]
            right += self.sides[label, 1]
            left_squares += self.sides[label, 0] * self.sides[label, 0]
            right_squares += self.sides[label, 1] * self.sides[label, 1]
        return left_squares / left + right_squares / right if left and right else 0.0


def _code(key: int) -> float:
    """As much of a category's key as single precision holds."""
    return key >> 8


def _side(column: int, threshold: float, value: float) -> int:
    return (value > threshold) | ((value < threshold) & (column > NUMBERS))
