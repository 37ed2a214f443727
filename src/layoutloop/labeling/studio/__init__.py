"""Label Studio: its server, its forms and its answers."""
