"""Keeps users' text as text wherever it is written out."""


def spreadsheet_text(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the cell as a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r")) else text


def terminal_text(text: str) -> str:
    return "".join(character if character.isprintable() else "\ufffd" for character in text)
