"""A made-up catalog with a known structure, for the demo and the tests. It says nothing about quality."""

import numpy as np
import pandas as pd

# Each kind of product: its typical price, the names that sellers give it, and the words that go with it.
_KINDS = {
    "Shoes": {
        "running shoes": (70, "running shoes|jogging trainers|road runners", "cushioned|breathable mesh|lightweight"),
        "boots": (120, "hiking boots|trekking boots|walking boots", "waterproof|ankle support|grippy sole"),
        "sandals": (25, "sandals|flip flops|sliders", "beach|open toe|cork footbed"),
    },
    "Clothing": {
        "t-shirt": (15, "t-shirt|tee|crew top", "organic cotton|short sleeve|printed"),
        "jacket": (110, "rain jacket|anorak|parka", "hooded|windproof|taped seams"),
        "jeans": (55, "jeans|denim trousers|five-pocket pants", "slim fit|stretch|stonewashed"),
    },
    "Kitchen": {
        "mug": (9, "coffee mug|tea cup|beaker", "ceramic|350 ml|dishwasher safe"),
        "pan": (40, "frying pan|skillet|sauté pan", "non-stick|cast iron|28 cm"),
        "kettle": (35, "electric kettle|water boiler|jug kettle", "1.7 litre|rapid boil|limescale filter"),
    },
    "Electronics": {
        "headphones": (90, "headphones|earbuds|headset", "wireless|noise cancelling|deep bass"),
        "charger": (20, "usb charger|power adapter|wall plug", "65 W|fast charging|dual port"),
        "keyboard": (60, "keyboard|keypad|typing board", "mechanical|backlit|compact layout"),
    },
}
_COLOURS = ("black", "white", "red", "blue", "green", "grey", "yellow", "pink")
_BRANDS = ("Alderix", "Brimvo", "Corvella", "Dunmoro", "Elvatek", "Fennoro", "Galdrin", "Hollivo")


def generate_catalog(products: int, seed: int = 0) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    kinds = [(group, kind, *facts) for group, members in _KINDS.items() for kind, facts in members.items()]
    rows = []
    for number in range(products):
        group, kind, price, names, features = kinds[number % len(kinds)]
        colour, name = random.choice(_COLOURS), random.choice(names.split("|"))
        first, second = random.permutation(features.split("|"))[:2]
        line = f"{random.choice(_BRANDS)} {random.choice(list('AKMRVX'))}{random.integers(1, 100) * 10}"
        wordings = (f"{line} {first} {name} ({colour})", f"{line} {colour} {name}, {first}, {second}")
        rows.append(
            (f"{number + 1:05}", random.choice(wordings), group, kind, colour, price * random.lognormal(0, 0.3))
        )
    return pd.DataFrame(rows, columns=["id", "title", "group", "kind", "colour", "price"]).round(2)
