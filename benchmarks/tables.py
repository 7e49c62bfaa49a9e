"""Markdown tables, as the docs quote them."""

from itertools import chain


def print_table(title, header, rows):
    print(f"\n{title}\n")
    for row in chain([header, ["---"] * len(header)], rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
