"""Writes an OCI image, as the archive that `skopeo copy oci-archive:FILE` and `ctr` read."""

import gzip
import hashlib
import io
import json
import shutil
import tarfile
from pathlib import Path

CERTIFICATES = "etc/ssl/certs/ca-certificates.crt"
MEDIA = "application/vnd.oci.image"


def as_root(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.uid = entry.gid = entry.mtime = 0
    entry.uname = entry.gname = ""
    return entry


def pack(folder: Path) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for path in sorted(folder.iterdir()):
            archive.add(path, path.name, filter=as_root)
    return buffer.getvalue()


def digest_of(content: bytes) -> str:
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def add_blob(layout: Path, kind: str, content: bytes) -> dict[str, object]:
    digest = digest_of(content)
    (layout / "blobs" / digest.replace(":", "/")).write_bytes(content)
    return {"mediaType": f"{MEDIA}.{kind}", "digest": digest, "size": len(content)}


def fill_root(tree: Path, root: Path) -> None:
    for name in ("bin", "lib/pilotlight", "share/doc/pilotlight/bundled"):
        shutil.copytree(tree / name, root / "usr" / name)
    (root / CERTIFICATES).parent.mkdir(parents=True)
    shutil.copyfile(f"/{CERTIFICATES}", root / CERTIFICATES)
    (root / "tmp").mkdir()
    (root / "tmp").chmod(0o1777)


def write_image(tree: Path, architecture: str, tag: str, stage: Path, output: Path) -> None:
    """`tree` is the tarball's, which needs nothing of a system."""
    root, layout = stage / "image-root", stage / "image"
    (layout / "blobs/sha256").mkdir(parents=True)
    fill_root(tree, root)
    layer = pack(root)
    config = {
        "architecture": architecture,
        "os": "linux",
        "config": {"Entrypoint": ["/usr/bin/pilotlight"], "Env": ["PATH=/usr/bin", "HOME=/tmp"]},
        "rootfs": {"type": "layers", "diff_ids": [digest_of(layer)]},
    }
    manifest = {
        "schemaVersion": 2,
        "mediaType": f"{MEDIA}.manifest.v1+json",
        "config": add_blob(layout, "config.v1+json", json.dumps(config).encode()),
        "layers": [add_blob(layout, "layer.v1.tar+gzip", gzip.compress(layer, 6, mtime=0))],
    }
    entry = add_blob(layout, "manifest.v1+json", json.dumps(manifest).encode())
    entry["annotations"] = {
        "org.opencontainers.image.ref.name": tag,
        "io.containerd.image.name": f"docker.io/library/pilotlight:{tag}",
    }
    (layout / "index.json").write_text(json.dumps({"schemaVersion": 2, "manifests": [entry]}))
    (layout / "oci-layout").write_text('{"imageLayoutVersion": "1.0.0"}')
    output.write_bytes(pack(layout))
