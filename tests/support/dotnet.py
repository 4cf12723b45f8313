"""Builds C# programs for a version of .NET from conda-forge, with the compiler alone."""

import json
import subprocess

from support.conda import conda_prefix


def build_dotnet(version, source, folder, debug="portable", web=False):
    """The command that runs it."""
    root = conda_prefix(f"dotnet-sdk={version}", f"dotnet-aspnetcore={version}") / "lib/dotnet"
    frameworks = ["Microsoft.NETCore.App", *(["Microsoft.AspNetCore.App"] if web else [])]
    (compiler,) = root.glob("sdk/*/Roslyn/bincore/csc.dll")
    references = [
        f"-r:{file}" for name in frameworks for file in root.glob(f"packs/{name}.Ref/*/ref/*/*.dll")
    ]
    program = folder / f"{source.stem}.dll"
    host = ("env", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1", root / "dotnet")
    flags = ("-nologo", "-optimize", f"-debug:{debug}", f"-out:{program}")
    subprocess.run([*host, compiler, *flags, *references, source], check=True)
    options = {
        "runtimeOptions": {"framework": {"name": frameworks[-1], "version": f"{version}.0.0"}}
    }
    program.with_suffix(".runtimeconfig.json").write_text(json.dumps(options))
    return (*host, program)
