"""Small git repositories for agents to work on."""

import subprocess

SHOP_FILES = {
    "AGENTS.md": "Prices are kept in cents.\n",
    "prices.py": 'CURRENCIES = {"us": "USD", "eu": "USD"}\n',
}


def make_repository(folder, files):
    folder.mkdir()
    for name, text in files.items():
        (folder / name).write_text(text)
    identity = ["-c", "user.name=Tests", "-c", "user.email=tests@example.com"]
    for command in (["init", "-b", "main"], ["add", "."], [*identity, "commit", "-m", "Start"]):
        subprocess.run(["git", *command], cwd=folder, check=True, capture_output=True)
    return folder
