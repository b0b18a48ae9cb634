"""The theme: colour tokens, the style sheet made from them, and icons."""
