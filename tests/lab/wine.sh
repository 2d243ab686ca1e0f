#!/usr/bin/env bash
# Runs the last commit on Windows Python, under Wine. It needs wine, binutils-mingw-w64-x86-64, micromamba and uv.
#
#   tests/lab/wine.sh FOLDER pytest [ARGUMENT...]    the test suite, or part of it
#   tests/lab/wine.sh FOLDER job TABLE [OPTION...]   a job with a Linux master and a Windows worker
#   tests/lab/wine.sh FOLDER svmfleet [ARGUMENT...]  any command, such as demo
#
# FOLDER keeps Python, the libraries and a clone, about 3 GB. The first run downloads them.
set -euo pipefail
checkout=$(git -C "$(dirname "$0")" rev-parse --show-toplevel)
mkdir -p "$1"
folder=$(realpath "$1") action=$2
shift 2
export WINEPREFIX=$folder/prefix WINEDEBUG=-all WINEDLLOVERRIDES="mscoree=;mshtml=;winedbg.exe=d;ucrtbase=n,b"
windows=(env -u PYTHONPATH -u VIRTUAL_ENV -u PYTHONDONTWRITEBYTECODE wine "$folder/venv/Scripts/python.exe")

if [ ! -d "$folder/prefix" ]; then
    wine wineboot -i
    wine winecfg -v win10
fi
random=$folder/prefix/drive_c/windows/system32/bcryptprimitives.dll
if [ ! -e "$random" ]; then
    # Libraries written in Rust, such as polars, need this one function, which Wine 8 has under another name.
    printf 'EXPORTS\nProcessPrng = advapi32.SystemFunction036\n' >"$folder/random.def"
    x86_64-w64-mingw32-as -o "$folder/empty.o" /dev/null
    x86_64-w64-mingw32-ld --shared --entry 0 -o "$random" "$folder/empty.o" "$folder/random.def"
fi
if [ ! -d "$folder/python" ]; then
    CONDA_OVERRIDE_WIN=10 micromamba create -y -p "$folder/python" -c conda-forge --platform win-64 python=3.12
fi
if [ ! -d "$folder/venv" ]; then
    # Wine 8 has neither WMI nor CopyFile2.
    rm -f "$folder/python/DLLs/_wmi.pyd"
    sed -i 's/hasattr(_winapi, "CopyFile2")/False/' "$folder/python/Lib/shutil.py"
    (cd "$folder" && env -u PYTHONPATH wine python/python.exe -m venv --without-pip venv)
fi

# As Git for Windows checks it out, without symbolic links.
[ -d "$folder/clone" ] || git clone -q -c core.symlinks=false --no-checkout "$checkout" "$folder/clone"
git -C "$folder/clone" fetch -q "$checkout" HEAD
git -C "$folder/clone" checkout -q -f FETCH_HEAD
if ! cmp -s "$folder/clone/pyproject.toml" "$folder/installed.toml"; then
    # The oldest numpy and scipy that svmfleet supports: the OpenBLAS of later ones can crash under Wine 8.
    uv pip install -q --python-version 3.12 --python-platform x86_64-pc-windows-msvc --only-binary :all: \
        --target "$folder/venv/Lib/site-packages" -r "$folder/clone/pyproject.toml" --extra test \
        "numpy==2.1.*" "scipy==1.15.*" pip setuptools
    (cd "$folder/clone" && "${windows[@]}" -m pip install --no-index --no-build-isolation --no-deps -e . |& tail -1)
    cp "$folder/clone/pyproject.toml" "$folder/installed.toml"
fi

case $action in
pytest) cd "$folder/clone" && "${windows[@]}" -m pytest "$@" ;;
svmfleet) "${windows[@]}" -m svmfleet "$@" ;;
job)
    # Windows Python under Wine cannot start with a file for its standard error, so that goes through a pipe.
    worker="bash -c '\"\$@\" </dev/null |& cat >&2' worker ${windows[*]@Q}"
    cd "$checkout" && python -m tests.lab.mixed --runs 3 --other "$worker" -- "$@"
    ;;
*) echo "Say pytest, job or svmfleet." >&2 && exit 2 ;;
esac
