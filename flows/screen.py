"""Text for the terminal, in which names from users' files cannot move the cursor or retitle the window."""

import re

import click

CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    return CONTROLS.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def echo(text: str, err: bool = False) -> None:
    click.echo(printable(text), err=err)
