# Model-labelled, and written before the rules. Do not tune on these; docs/reports.md says what they have been used for.
# The form is that of tuning.yaml.
- source: |
    # Fleet

    | Model | City range (km) | Motorway range (km) | List price | Lease per month |
    |---|---|---|---|---|
    «| Corvo | 410 | 290 | €38,000 | €520 |»
    «| Merlin | 530 | 405 | €47,500 | €690 |»
    | Tern | 260 | 180 | €24,900 | €310 |
  right:
  - The Corvo manages 410 km in the city and 290 km on the motorway
  - The Merlin goes furthest, with a motorway range of 405 km
  - Leasing a Corvo costs €520 a month
  - At €47,500, the Merlin is dearer than the Corvo
  - The Corvo lists at €38,000 and the Merlin at €47,500
  - In town the Merlin covers 530 km
  - Buying the Corvo outright takes €38,000
  - The Corvo's range drops from 410 km to 290 km on the motorway
  column:
  - The Corvo has a motorway range of 410 km
  - The Merlin covers 405 km in the city
  - The Merlin's list price is €690
  - On the highway the Merlin covers 530 km
  subject:
  - The Corvo lists at €47,500
  - The Merlin can be leased for €520 a month
  - The Tern has a city range of 410 km
  rate: [Leasing a Corvo costs €520 a week]
- source: |
    # 差旅标准

    | 城市类别 | 住宿上限（元） | 伙食补助（元） | 市内交通（元） |
    |---|---|---|---|
    «| 一线城市 | 600 | 120 | 80 |»
    «| 省会城市 | 450 | 100 | 60 |»
    | 其他城市 | 320 | 90 | 40 |
  right:
  - 在一线城市，住宿最多可报 600 元
  - 省会城市的伙食补助为 100 元，市内交通为 60 元
  - 一线城市和省会城市的住宿上限分别是 600 元和 450 元
  - 去省会出差，酒店不能超过 450 元
  - 一线城市的餐补是 120 元，高于省会城市的 100 元
  - 住宿方面，一线城市为 600 元，省会城市为 450 元
  - 除住宿外，一线城市另有 120 元餐费
  column:
  - 一线城市的伙食补助为 80 元
  - 省会城市的市内交通补贴是 100 元
  - 在一线城市，住宿最多可报 120 元
  - 一线城市的餐补是 80 元
  subject:
  - 省会城市的住宿上限为 600 元
  - 住宿方面，一线城市为 450 元，省会城市为 600 元
  - 其他城市的伙食补助为 100 元
- name: results.tsv
  source: "Team\tWins\tDraws\tLosses\n«Harbour United\t19\t11\t8»\nMill Town\t14\t9\t15\n"
  right: [Harbour United had 19 wins and 8 losses, Harbour United drew 11 games, "With 19 wins, Harbour United led Mill Town"]
  column: [Harbour United had 11 wins, Harbour United suffered 19 losses]
  subject: [Mill Town had 19 wins]
- name: 库存.csv
  source: |
    仓库,入库量,出库量,结存
    «天津港仓库,860,745,115»
    成都仓库,430,390,40
  right: [天津港仓库入库 860 件、出库 745 件, 天津港仓库的结存为 115, 天津港仓库的出库量是 745]
  column: [天津港仓库的入库量是 745, 天津港仓库的结存为 860]
  subject: [成都仓库的出库量是 745]
- source: |
    | Region | Q1 | Q2 | Q3 |
    |---|---|---|---|
    «| Northern Europe | 14% | 17% | 11% |»
    | Iberia | 6% | 9% | 12% |
  right: [Northern Europe peaked at 17% in Q2, Northern Europe went from 14% in Q1 to 11% in Q3, In the second quarter Northern Europe stood at 17%]
  column: [Northern Europe stood at 17% in Q3, In Q1 Northern Europe had 11%]
  subject: [Iberia stood at 17% in Q2]
- source: «Employees get 25 days of annual leave, and contractors get 10 days. Notice is 60 days for managers and 30 days for everyone else.»
  right:
  - Contractors have 10 days of leave
  - Staff are entitled to 25 days off a year
  - Managers must give 60 days of notice
  - Other employees give 30 days of notice
  - Annual leave is 25 days for employees but just 10 days for contractors
  - Freelancers get 10 days of annual leave
  subject:
  - Contractors get 25 days of annual leave
  - Employees get 10 days of annual leave
  - Managers must give 30 days of notice
  - Notice for managers is 25 days
- source: «整机保修 3 年，电池保修 1 年。»«设备工作温度上限为 45℃，存放温度上限为 60℃。»
  right:
  - 电池的保修期只有 1 年
  - 整机享有 3 年质保，但电池只有 1 年
  - 运行时温度不应高于 45℃
  - 设备存放时最高可耐 60℃
  - 除电池外，其余部件保修 3 年
  - The battery is covered for 1 year
  subject:
  - 电池保修 3 年
  - 整机的保修期为 1 年
  - 设备工作温度最高可达 60℃
  - 存放温度上限是 45℃
  - The battery is covered for 3 years
- source: «The bridge opened on 4 May 1932, was widened in 1968 and closed to lorries in 2004. Its main span is 310 m and its towers are 95 m high.»
  right:
  - The bridge was widened in 1968
  - Lorries have been banned since 2004
  - "Opened in 1932, the bridge has a main span of 310 m"
  - The towers rise 95 m
  - The bridge gained extra lanes in 1968
  - The bridge is 95 m tall at its towers, and spans 310 m
  subject: [The bridge was widened in 2004, It closed to lorries in 1968, The towers are 310 m high, The main span measures 95 m]
- source: «2024 年公司营收 8.6 亿元，同比增长 12%；净利润 0.9 亿元，同比增长 5%。»研发投入 1.1 亿元。
  right:
  - 公司 2024 年实现净利润 0.9 亿元
  - 营收增长 12%，快于净利润的 5%
  - 2024 年公司收入达到 8.6 亿元
  - 净利润增速为 5%
  - 公司在 8.6 亿元的营收中赚了 0.9 亿元
  subject: [2024 年净利润为 8.6 亿元, 营收同比增长 5%, 净利润同比增长 12%, 研发投入 0.9 亿元]
- source: |
    ## 华北机房

    «机房可用率为 99.95%，共有 240 个机柜。»

    ## 华南机房

    机房可用率为 99.5%，共有 180 个机柜。
  right: [华北机房的可用率为 99.95%, 华北机房有 240 个机柜，多于华南机房, 该机房共 240 个机柜]
  subject: [华南机房的可用率为 99.95%, 华南机房共有 240 个机柜]
- source: «Postgres handled 9,200 writes per second in our test.» MySQL handled 7,400 writes per second in the same test. SQLite was not tested.
  right: [Postgres sustained 9200 writes a second, "The fastest engine reached 9,200 writes per second, ahead of MySQL", "In the test, throughput peaked at 9,200 writes/s"]
  subject: ["MySQL handled 9,200 writes per second", "SQLite handled 9,200 writes per second"]
  rate: ["Postgres handled 9,200 writes per minute"]
- source: «Filters must be inspected weekly and replaced every quarter. The service costs £85 per visit.»
  right: [Inspect the filters once a week, Filters are replaced quarterly, Each visit costs £85, Filters need a weekly inspection and a quarterly replacement, 滤网须每周检查, Filters are changed every three months]
  rate: [Filters must be inspected daily, Filters must be replaced every year, Filters must be replaced weekly, The service costs £85 per month, The service costs £85 per filter, 滤网须每月检查]
- source: «消防设施每月巡检一次，应急演练每半年组织一次。停车费为每车每天 20 元。»
  right: [消防设施按月巡检, 每半年要组织一次应急演练, 每辆车一天收费 20 元, 消防设施每个月都要检查, Fire equipment is inspected monthly]
  rate: [消防设施每季度巡检一次, 应急演练每年组织一次, 应急演练每月组织一次, 停车费为每车每小时 20 元, 停车费为每人每天 20 元, Fire equipment is inspected weekly]
- source: «The Team plan includes 200 GB per workspace and is billed annually.» Guests are free.
  right: [Every workspace gets 200 GB, The Team plan is paid once a year, Team comes with 200 GB for each workspace and yearly billing, 团队版按年付费]
  rate: [The Team plan includes 200 GB per user, Each member gets 200 GB, The Team plan is billed monthly, 团队版按月付费]
- source: «日志每小时上传一次，每个账号最多可创建 50 个项目。»
  right: [日志按小时上传, 单个账号的项目上限为 50 个, 每个账户可建 50 个项目, Logs are uploaded hourly]
  rate: [日志每天上传一次, 每个团队最多可创建 50 个项目, Logs are uploaded daily]
- source: |
    «Dosage:
    - Adults: 500 mg, at most 4 times a day
    - Children over six: 250 mg
    - Infants: 60 mg»
  right: [Adults take 500 mg, The dose for infants is 60 mg, "Older children take 250 mg, half the adult dose", Babies get 60 mg]
  subject: [Infants take 250 mg, The dose for children is 500 mg]
  rate: [Adults may take it 4 times an hour]
