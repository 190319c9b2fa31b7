#!/bin/sh
# Fetches the open text and the spaCy models that training reads: fetch.sh DIR
# Needs micromamba and Debian's apt. Run it with the training environment active.
set -eu

mkdir -p "${1:?usage: fetch.sh DIR}"
corpora=$(cd "$1" && pwd)
site=$(python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

micromamba create --yes --quiet --no-deps --prefix "$work/conda" --channel conda-forge \
    nltk_data=2022.05.27 spacy-model-en_core_web_lg=3.8.0 spacy-model-zh_core_web_md=3.8.0
for name in masc_tagged framenet_v17 movie_reviews product_reviews_1 product_reviews_2; do
    cp -R "conda/lib/nltk_data/corpora/$name" "$corpora"
done
cp -R conda/*_core_web_* "$site"

apt-get download fortunes debian-handbook
for package in ./*.deb; do
    dpkg --extract "$package" "$corpora/deb"
done
