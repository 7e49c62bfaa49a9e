"""`python -m pocketron.cli` is the `pocketron` command."""

from pocketron.cli.app import main

if __name__ == "__main__":
    main()
