from rotascan.cli.main import main

main()
