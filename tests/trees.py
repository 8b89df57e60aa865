"""Trees of small files, such as the sysfs of a machine that we lack."""


def write_tree(folder, tree):
    folder.mkdir(parents=True, exist_ok=True)
    for name, value in tree.items():
        if isinstance(value, dict):
            write_tree(folder / name, value)
        else:
            (folder / name).write_text(f"{value}\n")
