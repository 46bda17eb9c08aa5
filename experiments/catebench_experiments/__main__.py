from catebench_experiments.cli import main

main()
