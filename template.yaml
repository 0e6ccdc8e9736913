AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Readthrough tests a voice or chat agent in text before it takes a live call.

Parameters:
  CreditsPerDollar:
    Type: String
    Default: "1"
    AllowedPattern: '\d+(\.\d+)?'
    Description: Credits charged for one dollar of a model's list price.
  FallbackPromptPrice:
    Type: String
    Default: "1"
    AllowedPattern: '\d+(\.\d+)?'
    Description: Credits per million prompt tokens of a model with no list price.
  FallbackCompletionPrice:
    Type: String
    Default: "4"
    AllowedPattern: '\d+(\.\d+)?'
    Description: Credits per million completion tokens of a model with no list price.
  TestPrice:
    Type: String
    Default: "0.05"
    AllowedPattern: '\d+(\.\d{1,6})?'
    Description: Credits for one run of an agent's own test.
  OidcIssuer:
    Type: String
    Default: ""
    Description: The OpenID Connect issuer whose login tokens are accepted. Empty accepts none.
  OidcAudience:
    Type: String
    Default: ""
    Description: The audience that a login token must name.
  OidcWorkspaceClaim:
    Type: String
    Default: custom:workspace_id
    Description: The claim that holds the workspace id. Only an administrator may be able to set it.
  OidcScopesClaim:
    Type: String
    Default: custom:scopes
    Description: The claim that holds the scopes. Only an administrator may be able to set it.
  LocalModelUrl:
    Type: String
    Default: ""
    Description: Set by the local stack alone, where it also allows loopback addresses.

Globals:
  Function:
    Runtime: python3.13
    Architectures: [arm64]
    CodeUri: functions/
    MemorySize: 1024
    Timeout: 60
    Layers: [!Ref CoreLayer]
    Environment:
      Variables:
        POWERTOOLS_SERVICE_NAME: readthrough
        POWERTOOLS_METRICS_NAMESPACE: !Sub Readthrough/${AWS::StackName}
        TABLE_NAME: !Ref Table
        BUCKET_NAME: !Ref Bucket
        KEY_ID: !Ref Key
        CREDITS_PER_DOLLAR: !Ref CreditsPerDollar
        FALLBACK_PROMPT_PRICE: !Ref FallbackPromptPrice
        FALLBACK_COMPLETION_PRICE: !Ref FallbackCompletionPrice
        TEST_PRICE: !Ref TestPrice
        LOCAL_MODEL_URL: !Ref LocalModelUrl

Resources:
  # Data

  Table:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - {AttributeName: pk, AttributeType: S}
        - {AttributeName: sk, AttributeType: S}
        - {AttributeName: by_age, AttributeType: S}
        - {AttributeName: by_agent, AttributeType: S}
        - {AttributeName: by_suite, AttributeType: S}
      KeySchema:
        - {AttributeName: pk, KeyType: HASH}
        - {AttributeName: sk, KeyType: RANGE}
      # Local, not global, so that a list shows what was just written.
      LocalSecondaryIndexes:
        - IndexName: by_age
          KeySchema: [{AttributeName: pk, KeyType: HASH}, {AttributeName: by_age, KeyType: RANGE}]
          Projection: {ProjectionType: ALL}
        - IndexName: by_agent
          KeySchema: [{AttributeName: pk, KeyType: HASH}, {AttributeName: by_agent, KeyType: RANGE}]
          Projection: {ProjectionType: ALL}
        - IndexName: by_suite
          KeySchema: [{AttributeName: pk, KeyType: HASH}, {AttributeName: by_suite, KeyType: RANGE}]
          Projection: {ProjectionType: ALL}
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true}
      StreamSpecification: {StreamViewType: KEYS_ONLY}

  Bucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true

  Key:
    Type: AWS::KMS::Key
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      Description: Encrypts workspaces' provider keys and webhook headers.
      EnableKeyRotation: true

  # Code

  CoreLayer:
    Type: AWS::Serverless::LayerVersion
    Metadata: {BuildMethod: makefile, BuildArchitecture: arm64}
    Properties:
      ContentUri: layers/
      CompatibleRuntimes: [python3.13]
      CompatibleArchitectures: [arm64]
      RetentionPolicy: Delete

  LlmLayer:
    Type: AWS::Serverless::LayerVersion
    Metadata: {BuildMethod: makefile, BuildArchitecture: arm64}
    Properties:
      ContentUri: layers/
      CompatibleRuntimes: [python3.13]
      CompatibleArchitectures: [arm64]
      RetentionPolicy: Delete

  # The API

  Api:
    Type: AWS::Serverless::Api
    Properties:
      StageName: v1
      EndpointConfiguration: {Type: REGIONAL}

  ApiFunction:
    Type: AWS::Serverless::Function
    Properties:
      Handler: api.app.handler
      MemorySize: 1769
      Timeout: 29
      Environment:
        Variables:
          STATE_MACHINE_ARN: !Ref StateMachine
          OIDC_ISSUER: !Ref OidcIssuer
          OIDC_AUDIENCE: !Ref OidcAudience
          OIDC_WORKSPACE_CLAIM: !Ref OidcWorkspaceClaim
          OIDC_SCOPES_CLAIM: !Ref OidcScopesClaim
      Policies:
        - Statement:
            - Effect: Allow
              Action: [dynamodb:GetItem, dynamodb:BatchGetItem, dynamodb:Query, dynamodb:PutItem, dynamodb:DeleteItem, dynamodb:BatchWriteItem]
              Resource: [!GetAtt Table.Arn, !Sub "${Table.Arn}/index/*"]
            - {Effect: Allow, Action: [s3:GetObject, s3:PutObject, s3:DeleteObject], Resource: !Sub "${Bucket.Arn}/*"}
            - {Effect: Allow, Action: s3:ListBucket, Resource: !GetAtt Bucket.Arn}
            - {Effect: Allow, Action: [kms:Encrypt, kms:Decrypt], Resource: !GetAtt Key.Arn}
            - {Effect: Allow, Action: states:StartExecution, Resource: !Ref StateMachine}
      Events:
        Root:
          Type: Api
          Properties: {RestApiId: !Ref Api, Path: /, Method: ANY}
        Routes:
          Type: Api
          Properties: {RestApiId: !Ref Api, Path: "/{proxy+}", Method: ANY}

  AdminFunction:
    Type: AWS::Serverless::Function
    Properties:
      Handler: admin.app.handler
      Policies:
        - Statement:
            - Effect: Allow
              Action: [dynamodb:GetItem, dynamodb:BatchGetItem, dynamodb:PutItem]
              Resource: !GetAtt Table.Arn

  # Runs

  StateMachine:
    Type: AWS::Serverless::StateMachine
    Properties:
      DefinitionUri: statemachines/run.asl.json
      DefinitionSubstitutions:
        PlanArn: !GetAtt PlanFunction.Arn
        TurnLoopArn: !GetAtt TurnLoopFunction.Arn
        JudgeArn: !GetAtt JudgeFunction.Arn
        GenerateArn: !GetAtt GenerateFunction.Arn
        SettleArn: !GetAtt SettleFunction.Arn
      Policies:
        - Statement:
            - Effect: Allow
              Action: lambda:InvokeFunction
              Resource:
                - !GetAtt PlanFunction.Arn
                - !GetAtt TurnLoopFunction.Arn
                - !GetAtt JudgeFunction.Arn
                - !GetAtt GenerateFunction.Arn
                - !GetAtt SettleFunction.Arn

  PlanFunction:
    Type: AWS::Serverless::Function
    Properties:
      Handler: plan.app.handler
      Policies:
        - Statement:
            - Effect: Allow
              Action: [dynamodb:GetItem, dynamodb:PutItem]
              Resource: !GetAtt Table.Arn

  TurnLoopFunction:
    Type: AWS::Serverless::Function
    Properties:
      Handler: turn_loop.app.handler
      MemorySize: 1769
      Timeout: 900
      Layers: [!Ref LlmLayer]
      Policies:
        - Statement:
            - Effect: Allow
              Action: [dynamodb:GetItem, dynamodb:BatchGetItem, dynamodb:Query, dynamodb:PutItem]
              Resource: !GetAtt Table.Arn
            - {Effect: Allow, Action: [s3:GetObject, s3:PutObject], Resource: !Sub "${Bucket.Arn}/*"}
            - {Effect: Allow, Action: kms:Decrypt, Resource: !GetAtt Key.Arn}

  JudgeFunction:
    Type: AWS::Serverless::Function
    Properties:
      Handler: judge.app.handler
      MemorySize: 1769
      Timeout: 900
      Layers: [!Ref LlmLayer]
      Policies:
        - Statement:
            - Effect: Allow
              Action: [dynamodb:GetItem, dynamodb:BatchGetItem, dynamodb:Query, dynamodb:PutItem]
              Resource: !GetAtt Table.Arn
            - {Effect: Allow, Action: [s3:GetObject, s3:PutObject], Resource: !Sub "${Bucket.Arn}/*"}
            - {Effect: Allow, Action: kms:Decrypt, Resource: !GetAtt Key.Arn}

  GenerateFunction:
    Type: AWS::Serverless::Function
    Properties:
      Handler: generate.app.handler
      MemorySize: 1769
      Timeout: 900
      Layers: [!Ref LlmLayer]
      Policies:
        - Statement:
            - Effect: Allow
              Action: [dynamodb:GetItem, dynamodb:BatchGetItem, dynamodb:Query, dynamodb:PutItem, dynamodb:DeleteItem]
              Resource: !GetAtt Table.Arn
            - {Effect: Allow, Action: [s3:GetObject, s3:PutObject], Resource: !Sub "${Bucket.Arn}/*"}
            - {Effect: Allow, Action: kms:Decrypt, Resource: !GetAtt Key.Arn}

  SettleFunction:
    Type: AWS::Serverless::Function
    Properties:
      Handler: settle.app.handler
      Timeout: 300
      Policies:
        - Statement:
            - Effect: Allow
              Action: [dynamodb:GetItem, dynamodb:BatchGetItem, dynamodb:Query, dynamodb:PutItem, dynamodb:DeleteItem]
              Resource: !GetAtt Table.Arn
            - {Effect: Allow, Action: [s3:GetObject, s3:PutObject], Resource: !Sub "${Bucket.Arn}/*"}

  SweeperFunction:
    Type: AWS::Serverless::Function
    Properties:
      Handler: sweeper.app.handler
      Timeout: 300
      Environment:
        Variables:
          STATE_MACHINE_ARN: !Ref StateMachine
      Policies:
        - Statement:
            - Effect: Allow
              Action: [dynamodb:GetItem, dynamodb:BatchGetItem, dynamodb:Query, dynamodb:PutItem, dynamodb:DeleteItem]
              Resource: !GetAtt Table.Arn
            - {Effect: Allow, Action: [s3:GetObject, s3:PutObject], Resource: !Sub "${Bucket.Arn}/*"}
            - {Effect: Allow, Action: states:StartExecution, Resource: !Ref StateMachine}
            - Effect: Allow
              Action: states:DescribeExecution
              Resource: !Sub arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:execution:${StateMachine.Name}:*
      Events:
        EveryMinute:
          Type: Schedule
          Properties: {Schedule: rate(1 minute)}

  # Events: table stream -> announce -> bus -> debounce -> timer queue -> auto run

  Bus:
    Type: AWS::Events::EventBus
    Properties:
      Name: !Ref AWS::StackName

  DeadLetters:
    Type: AWS::SQS::Queue
    Properties:
      MessageRetentionPeriod: 1209600

  Timers:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 360
      RedrivePolicy: {deadLetterTargetArn: !GetAtt DeadLetters.Arn, maxReceiveCount: 5}

  AnnounceFunction:
    Type: AWS::Serverless::Function
    Properties:
      Handler: announce.app.handler
      Environment:
        Variables:
          BUS_NAME: !Ref Bus
      Policies:
        - Statement:
            - Effect: Allow
              Action: [dynamodb:GetItem, dynamodb:BatchGetItem, dynamodb:Query, dynamodb:PutItem]
              Resource: !GetAtt Table.Arn
            - {Effect: Allow, Action: [s3:GetObject], Resource: !Sub "${Bucket.Arn}/*"}
            - {Effect: Allow, Action: events:PutEvents, Resource: !GetAtt Bus.Arn}
      Events:
        Changes:
          Type: DynamoDB
          Properties:
            Stream: !GetAtt Table.StreamArn
            StartingPosition: TRIM_HORIZON
            BatchSize: 1000
            MaximumRetryAttempts: 10
            BisectBatchOnFunctionError: true
            DestinationConfig:
              OnFailure: {Type: SQS, Destination: !GetAtt DeadLetters.Arn}
            FilterCriteria:
              Filters:
                - Pattern: '{"dynamodb": {"Keys": {"pk": {"S": [{"prefix": "draft#"}]}}}}'
                - Pattern: '{"eventName": ["REMOVE"], "dynamodb": {"Keys": {"pk": {"S": ["open"]}}}}'

  DebounceFunction:
    Type: AWS::Serverless::Function
    Properties:
      Handler: debounce.app.handler
      Environment:
        Variables:
          TIMER_QUEUE_URL: !Ref Timers
      DeadLetterQueue: {Type: SQS, TargetArn: !GetAtt DeadLetters.Arn}
      Policies:
        - Statement:
            - Effect: Allow
              Action: [dynamodb:GetItem, dynamodb:BatchGetItem, dynamodb:Query, dynamodb:PutItem]
              Resource: !GetAtt Table.Arn
            - {Effect: Allow, Action: [s3:GetObject], Resource: !Sub "${Bucket.Arn}/*"}
            - {Effect: Allow, Action: sqs:SendMessage, Resource: !GetAtt Timers.Arn}
      Events:
        DraftChanged:
          Type: EventBridgeRule
          Properties:
            EventBusName: !Ref Bus
            Pattern: {detail-type: [agent.draft_changed]}
            DeadLetterConfig: {Arn: !GetAtt DeadLetters.Arn}

  AutoRunFunction:
    Type: AWS::Serverless::Function
    Properties:
      Handler: auto_run.app.handler
      Environment:
        Variables:
          STATE_MACHINE_ARN: !Ref StateMachine
      Policies:
        - Statement:
            - Effect: Allow
              Action: [dynamodb:GetItem, dynamodb:BatchGetItem, dynamodb:Query, dynamodb:PutItem]
              Resource: !GetAtt Table.Arn
            - {Effect: Allow, Action: [s3:GetObject, s3:PutObject], Resource: !Sub "${Bucket.Arn}/*"}
            - {Effect: Allow, Action: s3:ListBucket, Resource: !GetAtt Bucket.Arn}
            - {Effect: Allow, Action: states:StartExecution, Resource: !Ref StateMachine}
      Events:
        Timer:
          Type: SQS
          Properties: {Queue: !GetAtt Timers.Arn, BatchSize: 1}

Outputs:
  ApiUrl:
    Value: !Sub https://${Api}.execute-api.${AWS::Region}.${AWS::URLSuffix}/v1
  AdminFunction:
    Value: !Ref AdminFunction
  BusName:
    Value: !Ref Bus
