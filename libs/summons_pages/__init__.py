"""What every HTML page shares: templates, the stylesheet, Markdown and security headers."""
