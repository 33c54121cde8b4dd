from relground.cli import main

main()
