"""The kernels, cross-built for NEON and run under qemu."""

import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_kernels_pass_on_arm64(tmp_path):
    (tmp_path / "simde").symlink_to("/usr/include/simde")
    flags = "-O2 -Wall -Wextra -Wno-psabi -Werror -D_GNU_SOURCE"
    gcc = ["aarch64-linux-gnu-gcc", *flags.split(), "-I", ROOT, "-isystem", tmp_path]
    kernels = ROOT / "storage" / "kernels"
    emulated = ["-DISA=avx512_emulated", "-DISA_AVX512", "-c", kernels / "vector.c", "-o", "wide.o"]
    subprocess.run([*gcc, *emulated], cwd=tmp_path, check=True)
    sources = [
        ROOT / "tests/storage/kernels/test_kernels.c",
        ROOT / "storage/base/error.c",
        "wide.o",
    ]
    command = [*gcc, "-static", "-DISA=neon", *sources, *kernels.glob("*.c")]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert b"neon passes" in subprocess.check_output(["qemu-aarch64", tmp_path / "a.out"])
