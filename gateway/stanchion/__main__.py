from stanchion.cli import main

main(prog_name="stanchion")
