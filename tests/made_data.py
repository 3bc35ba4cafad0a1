"""Small datasets in each layout. An image is a flat grey whose shade says which it is."""

import io
import pickle
import tarfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image


def png(shade):
    file = io.BytesIO()
    Image.new("RGB", (4, 4), (shade,) * 3).save(file, "PNG")
    return file.getvalue()


def put(root, *paths):
    """Write an image at each path, with the shades 0, 1, 2 and so on."""
    for shade, path in enumerate(paths):
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(png(shade))
    return root


def shades(images):
    return [images.open(row).getpixel((0, 0))[0] for row in range(len(images))]


def spelled(dataset):
    return [dataset.classes[label] if label >= 0 else None for label in dataset.labels]


def flat(count, side=5):
    return np.arange(count, dtype=np.uint8)[:, None, None, None] * np.ones((side, side, 3), "u1")


def write_tar(path, members):
    with tarfile.open(path, "w") as tar:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            tar.addfile(info, io.BytesIO(content))


def write_shard(path, numbers, labels, names=("cat", "dog")):
    path.parent.mkdir(parents=True, exist_ok=True)
    images = [{"bytes": png(number), "path": f"{number}.png"} for number in numbers]
    features = '{"info": {"features": {"label": {"_type": "ClassLabel", "names": %s}}}}'
    metadata = {"huggingface": features % str(list(names)).replace("'", '"')}
    pq.write_table(pa.table({"image": images, "label": labels}, metadata=metadata), path, 3)


def write_cifar(folder, count, names=("cat", "dog")):
    """CIFAR-10's Python version, with `count` rows in each of its six batches."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "batches.meta").write_bytes(pickle.dumps({"label_names": list(names)}, 2))
    for number, name in enumerate([*(f"data_batch_{n}" for n in range(1, 6)), "test_batch"]):
        rows = np.arange(count) + number * count
        pixels = np.repeat(rows.astype(np.uint8)[:, None], 3072, 1)
        batch = {b"data": pixels, b"labels": (rows % len(names)).tolist()}
        (folder / name).write_bytes(pickle.dumps(batch, 2))
    return folder


def write_layout(layout, root):
    """Twelve images with the shades 0 to 11: the even ones cats, the odd ones dogs."""
    root.mkdir(parents=True, exist_ok=True)
    names = ["cat", "dog"] * 6
    if layout == "class-folders":
        return put(root, *(f"{name}/{row}.png" for row, name in enumerate(names)))
    if layout in ("table", "imagefolder"):
        put(root, *(f"pictures/{row}.png" for row in range(12)))
        lines = [f"pictures/{row}.png,{name},note {row}\n" for row, name in enumerate(names)]
        table = root / ("labels.csv" if layout == "table" else "metadata.csv")
        table.write_text("file_name,label,note\n" + "".join(lines))
        return table if layout == "table" else root
    if layout == "npz":
        np.savez(root / "a.npz", images=flat(12), labels=[0, 1] * 6, classes=["cat", "dog"])
        return root / "a.npz"
    if layout == "cifar":
        return write_cifar(root, 2)
    for shard in range(2):
        rows = range(6 * shard, 6 * shard + 6)
        if layout == "parquet":
            write_shard(root / f"part-{shard}.parquet", rows, [0, 1] * 3)
        else:
            members = {f"{row}.png": png(row) for row in rows}
            members |= {f"{row}.cls": names[row].encode() for row in rows}
            write_tar(root / f"part-{shard}.tar", members)
    return root


LAYOUTS = ["class-folders", "table", "imagefolder", "npz", "cifar", "parquet", "webdataset"]
