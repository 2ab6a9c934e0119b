from goldilex.cli.main import main

main()
