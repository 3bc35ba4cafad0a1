"""The figures that the two papers report, in per cent."""

Grid = dict[str, dict[str, str | None]]


def _grid(columns: list[str], text: str) -> Grid:
    rows = ([each.strip() for each in line.split("|")] for line in text.strip().splitlines())
    return {
        method: {column: figure or None for column, figure in zip(columns, figures, strict=True)}
        for method, *figures in rows
    }


TABLE_1_COLUMNS = [f"symmetric-{rate}" for rate in (20, 40, 60, 80)] + [
    f"pairs-{rate}" for rate in (20, 30, 40)
]
LC_CPC_TABLE_1 = {
    "cifar10": _grid(
        TABLE_1_COLUMNS,
        """
        ce          | 88.51 | 82.73 | 76.26 | 59.25 | 86.12 | 81.70 | 83.23
        mixup       | 87.30 | 76.60 | 71.29 | 46.70 | 88.00 | 83.34 | 77.27
        lrt         | 90.36 | 87.42 | 82.12 | 51.15 | 91.48 | 90.63 | 88.72
        plc         | 86.74 | 83.16 | 69.65 | 33.56 | 88.95 | 86.76 | 81.98
        blc         | 90.88 | 88.16 | 84.26 | 81.86 | 91.32 | 90.66 | 88.45
        clc         | 92.96 | 88.68 | 88.37 | 84.34 | 91.44 | 90.82 | 89.61
        ctrr        | 93.05 | 92.16 | 87.34 | 83.66 |       |       | 89.00
        co-learning | 92.21 | 87.34 | 83.41 | 61.20 | 91.07 | 86.89 | 81.42
        lc-cpc      | 94.09 | 93.97 | 92.04 | 88.19 | 92.84 | 92.16 | 91.31
        """,
    ),
    # The copy of the paper at hand lacks the last figure of the first row.
    "cifar100": _grid(
        TABLE_1_COLUMNS,
        """
        ce          | 60.57 | 52.48 | 43.20 | 22.96 | 63.60 | 53.28 |
        mixup       | 66.34 | 52.18 | 34.52 | 17.60 | 65.10 | 57.36 | 48.02
        lrt         | 66.62 | 59.68 | 45.79 | 26.32 | 67.25 | 60.15 | 48.44
        plc         | 65.43 | 54.88 | 42.28 | 23.56 | 64.43 | 57.32 | 42.68
        blc         | 72.22 | 66.86 | 55.96 | 34.36 | 73.68 | 72.36 | 69.42
        clc         | 72.86 | 67.46 | 56.88 | 36.16 | 74.24 | 73.10 | 70.26
        ctrr        | 70.09 | 65.32 | 54.20 | 43.69 |       |       | 54.47
        co-learning | 66.58 | 56.57 | 50.11 | 35.45 | 65.26 | 56.97 | 47.62
        lc-cpc      | 74.25 | 71.53 | 67.26 | 46.21 | 74.59 | 69.12 | 60.63
        """,
    ),
}

TABLE_2_COLUMNS = ["instance-1", "instance-2", "instance-3"]
LC_CPC_TABLE_2 = {
    # The paper labels this block CIFAR100 too.
    "cifar10": _grid(
        TABLE_2_COLUMNS,
        """
        ce     | 78.11 ± 0.74 | 76.65 ± 0.57 | 76.89 ± 0.79
        lrt    | 80.98 ± 0.80 | 80.74 ± 0.25 | 81.08 ± 0.35
        plc    | 82.80 ± 0.27 | 81.54 ± 0.47 | 81.50 ± 0.50
        blc    | 83.80 ± 0.12 | 82.50 ± 0.20 | 83.60 ± 0.30
        clc    | 86.20 ± 0.30 | 85.70 ± 0.30 | 86.90 ± 0.20
        lc-cpc | 89.71 ± 0.30 | 87.24 ± 0.20 | 88.33 ± 0.40
        """,
    ),
    "cifar100": _grid(
        TABLE_2_COLUMNS,
        """
        ce     | 57.68 ± 0.29 | 57.83 ± 0.25 | 56.07 ± 0.79
        lrt    | 56.74 ± 0.34 | 57.25 ± 0.68 | 56.57 ± 0.30
        plc    | 60.01 ± 0.43 | 63.68 ± 0.29 | 63.68 ± 0.29
        blc    | 63.40 ± 0.20 | 64.30 ± 0.20 | 64.10 ± 0.15
        clc    | 64.50 ± 0.30 | 65.10 ± 0.10 | 65.30 ± 0.26
        lc-cpc | 67.74 ± 0.12 | 68.41 ± 0.25 | 67.96 ± 0.23
        """,
    ),
}

LC_CPC_CORRECTION = {"symmetric-60": "96.1", "pairs-40": "92.4", "instance-1": "85.2"}
"""Figs. 4 to 6: the share of CIFAR-10's labels that are right after LC-CPC's correction."""

_RATES = ["noise-0", "noise-30", "noise-50"]
PROTO_DISK_TABLE_1 = {
    "accuracy": _grid(
        _RATES,
        """
        ce         | 83.38 ± 1.20 | 76.74 ± 2.87 | 73.95 ± 0.24
        proto-disk | 82.89 ± 1.00 | 80.36 ± 1.21 | 78.92 ± 0.48
        """,
    ),
    "macro_auc": _grid(
        _RATES,
        """
        ce         | 96.55 ± 0.43 | 92.01 ± 1.32 | 88.27 ± 2.60
        proto-disk | 95.26 ± 0.66 | 93.88 ± 0.97 | 91.97 ± 0.61
        """,
    ),
}
