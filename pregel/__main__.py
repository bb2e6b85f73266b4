from pregel.cli import main

main()
