"""Shows a stored run: in the terminal, as Markdown and as one HTML file."""
