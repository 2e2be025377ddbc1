"""The entry point. Ctrl-C during the imports ends it quietly, since nothing is begun yet."""

import sys


def main() -> None:
    try:
        from fbetacut.cli import main as commands

        commands.main()
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
