"""A small project of a user's, with a script that checks all that an install must give it."""

FILES = {
    "pyproject.toml": """
        [project]
        name = "shop"
        version = "1.2"
        dependencies = ["widget==1.0.0"]
        scripts.shop-price = "shop.cli:main"
        entry-points."shop.tills".plain = "shop.cli"
        [tool.setuptools.package-dir]
        "" = "src"
        till = "lib"
    """,
    "src/shop/__init__.py": """
        from pathlib import Path
        PRICE = (Path(__file__).parents[2] / "data" / "price.txt").read_text()
    """,
    "src/shop/cli.py": "import shop, till\ndef main():\n    print(shop.PRICE)\n",
    # It must not hide Python's own module of that name.
    "src/token.py": "raise SystemExit('not the standard library')\n",
    "lib/__init__.py": "",
    "data/price.txt": "42",
    "bin/check.py": """
        import subprocess, token
        from importlib import metadata
        import shop, widget
        [till] = metadata.entry_points(group="shop.tills")
        price = subprocess.check_output(["shop-price"], cwd="/", text=True).strip()
        print(metadata.version("shop"), till.load().__name__, price, widget.__version__)
        open("data/price.txt", "w").write("0")
    """,
}
WORDS = ("bin/check.py", "--project", ".", "--env", "widget==1.1.0")
PRINTED = "1.2 shop.cli 42 1.1.0\n"


def write_shop(project):
    for name, text in FILES.items():
        project.write(name, text)
