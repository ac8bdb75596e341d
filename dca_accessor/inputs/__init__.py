"""A DataFrame and arguments to checked arrays. Untidy input is cleaned here, and only here."""
