name: scalegate
on: pull_request

permissions:
  contents: read
  security-events: write # for the upload alone

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: OWNER/scalegate@REF # the repository and commit of your copy of scalegate
        with:
          chart: charts/shop
          helm-args: --values charts/shop/production.yaml
          sarif-file: scalegate.sarif
      - uses: github/codeql-action/upload-sarif@v4
        if: ${{ !cancelled() && hashFiles('scalegate.sarif') != '' }}
        with:
          sarif_file: scalegate.sarif
