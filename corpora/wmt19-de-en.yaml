# The study's German-English data, for either direction: about 4.5 million pairs. As in the study,
# both directions use the English-to-German test sets.
name: WMT19 German-English
credit: Europarl (Koehn, 2005), Common Crawl (Smith et al., 2013), News Commentary and the WMT organisers
licence: not confirmed; see each publisher's terms
public: true
languages: [de, en]
downloads:
  europarl-v9.de-en.tsv.gz:
    url: http://www.statmt.org/europarl/v9/training/europarl-v9.de-en.tsv.gz
  commoncrawl.tgz:
    url: http://www.statmt.org/wmt13/training-parallel-commoncrawl.tgz
  news-commentary-v14.de-en.tsv.gz:
    url: http://data.statmt.org/news-commentary/v14/training/news-commentary-v14.de-en.tsv.gz
  wmt18-test.tgz:
    url: https://data.statmt.org/wmt18/translation-task/test.tgz
    md5: f996c245ecffea23d0006fa4c34e9064
  wmt19-test.tgz:
    url: https://data.statmt.org/wmt19/translation-task/test.tgz
    md5: 84de7162d158e28403103b01aeefc39a
sources:
  - {split: train, path: "europarl-v9.de-en.tsv.gz"}
  - {split: train, path: "commoncrawl.tgz/commoncrawl.de-en.??"}
  - {split: train, path: "news-commentary-v14.de-en.tsv.gz"}
  - {split: dev, path: "wmt18-test.tgz/test/newstest2018-ende-*.sgm"}
  - {split: test, path: "wmt19-test.tgz/sgm/newstest2019-ende-*.sgm"}
