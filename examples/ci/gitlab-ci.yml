# Set the CI/CD variable SCALEGATE_REPOSITORY to the git URL of your copy of scalegate.
scalegate:
  stage: test
  image: python:3.12 # not slim: durable-rules needs a C compiler
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  before_script:
    - pip install "git+$SCALEGATE_REPOSITORY"
  script:
    # The first run writes the merge request's test report. The second fills the log, and decides.
    - scalegate check manifests/ --output junit --output-file scalegate.xml || true
    - scalegate check manifests/
  artifacts:
    when: always
    reports:
      junit: scalegate.xml
