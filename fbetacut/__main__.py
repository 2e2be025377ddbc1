from fbetacut.cli.main import main

main()
