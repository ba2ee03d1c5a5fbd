def same_items(answer, target):
    """The share of comma-separated items that the answer and the target have in common."""
    given, wanted = ({item.strip() for item in text.split(",")} for text in (answer, target))
    return len(given & wanted) / len(given | wanted)


def short_enough(answer, target, row):
    fits = len(answer) <= int(row["Limit"])
    return fits and target in answer, "" if fits else "it is too long"
