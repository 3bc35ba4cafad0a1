"""Which class is mistaken for which, in class-pair noise."""

from collections.abc import Sequence

from labelmend.data.columns import plain
from labelmend.dataset import Label
from labelmend.errors import InputError, some

CIFAR10_CLASSES = (
    *("airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck"),
)
CIFAR10_PAIRS = {2: 0, 3: 5, 4: 7, 5: 3, 9: 1}
"""Bird to airplane, cat and dog both ways, deer to horse, truck to automobile."""

_SUPERCLASSES = [
    superclass.split()
    for superclass in (
        "beaver dolphin otter seal whale",
        "aquarium_fish flatfish ray shark trout",
        "orchid poppy rose sunflower tulip",
        "bottle bowl can cup plate",
        "apple mushroom orange pear sweet_pepper",
        "clock keyboard lamp telephone television",
        "bed chair couch table wardrobe",
        "bee beetle butterfly caterpillar cockroach",
        "bear leopard lion tiger wolf",
        "bridge castle house road skyscraper",
        "cloud forest mountain plain sea",
        "camel cattle chimpanzee elephant kangaroo",
        "fox porcupine possum raccoon skunk",
        "crab lobster snail spider worm",
        "baby boy girl man woman",
        "crocodile dinosaur lizard snake turtle",
        "hamster mouse rabbit shrew squirrel",
        "maple_tree oak_tree palm_tree pine_tree willow_tree",
        "bicycle bus motorcycle pickup_truck train",
        "lawn_mower rocket streetcar tank tractor",
    )
]
CIFAR100_CLASSES = tuple(sorted(name for names in _SUPERCLASSES for name in names))
CIFAR100_PAIRS = {
    CIFAR100_CLASSES.index(name): CIFAR100_CLASSES.index(names[(place + 1) % 5])
    for names in _SUPERCLASSES
    for place, name in enumerate(names)
}
"""Each class to the next of its superclass, and the fifth to the first."""

_PRESETS = {
    "cifar10": (CIFAR10_CLASSES, CIFAR10_PAIRS),
    "cifar100": (CIFAR100_CLASSES, CIFAR100_PAIRS),
}


def pair_map(classes: Sequence[Label], pairs: str | None = None) -> dict[int, int]:
    """Indices into `classes` for `cifar10`, `cifar100`, `next` or pairs like `cat:dog,dog:cat`.

    By default CIFAR's class names get their preset, and others `next`: each class to the next.
    """
    keys = [plain(label) for label in classes]
    if pairs is None:
        fitting = (k for k, (names, _) in _PRESETS.items() if {*map(plain, names)} == {*keys})
        pairs = next(fitting, "next")
    if pairs == "next":
        return {index: (index + 1) % len(classes) for index in range(len(classes))}
    if pairs not in _PRESETS:
        return _parse(pairs, [str(label) for label in classes])
    names, flips = _PRESETS[pairs]
    if list(classes) == list(range(len(names))):
        return dict(flips)
    if missing := [names[i] for i in {*flips, *flips.values()} if plain(names[i]) not in keys]:
        raise InputError(
            f"The preset {pairs} needs the classes {some(missing)}. Name other --pairs."
        )
    return {keys.index(plain(names[a])): keys.index(plain(names[b])) for a, b in flips.items()}


def _parse(pairs: str, names: list[str]) -> dict[int, int]:
    flips: dict[int, int] = {}
    for pair in pairs.split(","):
        ends = [name.strip() for name in pair.split(":")]
        if len(ends) != 2 or not {*ends} <= {*names} or names.index(ends[0]) in flips:
            raise InputError(
                f"{pair!r} is no new pair of the classes {some(names)}. Write --pairs as "
                "FROM:TO,FROM:TO with each FROM once, or as next, cifar10 or cifar100."
            )
        flips[names.index(ends[0])] = names.index(ends[1])
    return flips
