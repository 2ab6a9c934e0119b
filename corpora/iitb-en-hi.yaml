# The study's English-Hindi data: about 1.3 million pairs once clean. The links carry no version.
name: IIT Bombay English-Hindi corpus
credit: Kunchukuttan, Mehta and Bhattacharyya (2018)
licence: non-commercial research
public: true
languages: [en, hi]
downloads:
  parallel.tgz:
    url: http://www.cfilt.iitb.ac.in/~moses/iitb_en_hi_parallel/iitb_corpus_download/parallel.tgz
  dev_test.tgz:
    url: http://www.cfilt.iitb.ac.in/~moses/iitb_en_hi_parallel/iitb_corpus_download/dev_test.tgz
sources:
  - {split: train, path: "parallel.tgz/parallel/IITB.en-hi.*"}
  - {split: dev, path: "dev_test.tgz/dev_test/dev.*"}
  - {split: test, path: "dev_test.tgz/dev_test/test.*"}
