from sb3_goalgan.cli import main

if __name__ == "__main__":
    main()
