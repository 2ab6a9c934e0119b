# The study's English-Lithuanian data: about 630,000 pairs. As in the study, both directions use the
# Lithuanian-to-English dev and test sets.
name: WMT19 Lithuanian-English
credit: Europarl (Koehn, 2005) and the WMT organisers
licence: not confirmed; see each publisher's terms
public: true
languages: [lt, en]
downloads:
  europarl-v10.lt-en.tsv.gz:
    url: http://www.statmt.org/europarl/v10/training/europarl-v10.lt-en.tsv.gz
  wmt19-dev.tgz:
    url: https://data.statmt.org/wmt19/translation-task/dev.tgz
    md5: f2ec7af5947c19e0cacb3882eb208002
  wmt19-test.tgz:
    url: https://data.statmt.org/wmt19/translation-task/test.tgz
    md5: 84de7162d158e28403103b01aeefc39a
sources:
  - {split: train, path: "europarl-v10.lt-en.tsv.gz"}
  - {split: dev, path: "wmt19-dev.tgz/dev/newsdev2019-lten-*.sgm"}
  - {split: test, path: "wmt19-test.tgz/sgm/newstest2019-lten-*.sgm"}
