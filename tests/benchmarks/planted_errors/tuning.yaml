# Model-labelled. The rules were tuned on these. Each sentence cites every passage between « and ».
- source: |
    # Backup offers

    | Plan | Setup fee | Yearly fee | Restore time (hours) |
    |---|---|---|---|
    | Tape library | $90,000 | $12,000 | 48 |
    «| Cloud backup | $5,000 | $54,000 | 6 |»
    | Second site | $140,000 | $30,000 | 2 |
  right:
  - Cloud backup costs $54,000 a year
  - Cloud backup costs $5,000 to set up and $54,000 each year after that
  - Getting started with the cloud takes $5,000, far less than a tape library
  - Unlike the tape library, it restores in 6 hours
  - The setup and yearly fees of cloud backup are $5,000 and $54,000 respectively
  - The cloud has a low setup fee, but then costs $54,000 annually
  - 云备份每年收费 54,000 美元
  - In its first year, cloud backup costs $5,000 + $54,000 = $59,000
  - Cloud backup has a one-off charge of $5,000 before the yearly fee starts
  - "| Plan | Yearly | Setup |\n|---|---|---|\n| Cloud | $54,000 | $5,000"
  column:
  - Cloud backup costs $5,000 a year
  - The setup fee for cloud backup is $54,000
  - Cloud backup costs $54,000 to set up and $5,000 annually
  - 云备份每年收费 5,000 美元
  - "| Plan | Yearly | Setup |\n|---|---|---|\n| Cloud | $5,000 | $54,000"
  subject:
  - The tape library costs $54,000 a year
  - A second site restores in 6 hours
  rate:
  - Cloud backup costs $54,000 a month
  - "| Plan | Monthly fee |\n|---|---|\n| Cloud | $54,000"
- source: |
    # 备份方案报价

    | 方案 | 一次性投入（万元） | 年费（万元） | 恢复时间（小时） |
    «| 磁带库 | 9 | 1.2 | 48 |»
    «| 云备份 | 0.5 | 5.4 | 6 |»
    | 异地机房 | 14 | 3 | 2 |
  right:
  - 云备份的年费为 5.4 万元
  - 磁带库一次性投入 9 万元，此后每年 1.2 万元
  - 磁带库和云备份的年费分别为 1.2 万元和 5.4 万元
  - 云备份恢复只需 6 小时，比磁带库的 48 小时快得多
  - 与磁带库相比，云备份前期只需 0.5 万元
  - 云备份每年要花 5.4 万元，另一方案只要 1.2 万元
  - 磁带库虽然年费低，但前期要花 9 万元
  - 恢复时间从云备份的 6 小时到磁带库的 48 小时不等
  column:
  - 云备份的年费为 0.5 万元
  - 磁带库每年需要 9 万元
  - 磁带库一次性投入 1.2 万元，年费 9 万元
  subject:
  - 磁带库的恢复时间为 6 小时
  - 磁带库和云备份的年费分别为 5.4 万元和 1.2 万元
  - 云备份一次性投入 0.5 万元，年费 1.2 万元
  - 异地机房的年费是 5.4 万元
- name: staff.csv
  source: |
    office,engineers,sales,support
    «Lisbon,120,340,215»
    Oslo,85,60,44
  right: [Lisbon has 120 engineers, Lisbon employs 340 people in sales and 215 in support, The support team in Lisbon is 215 strong]
  column: [Lisbon has 340 engineers, Lisbon has 120 people in support]
  subject: [Oslo has 120 engineers]
- name: 报表.pdf
  source: |
    各区域销量
    区域 2023年 2024年
    «华东地区 4200 5100»
    华南地区 3800 3650
  right: [华东地区 2024 年销量为 5100, 华东地区销量从 2023 年的 4200 增至 2024 年的 5100]
  column: [华东地区 2024 年销量为 4200]
  subject: [华南地区 2024 年销量为 5100]
- source: «The standard plan keeps backups for 30 days and logs for 7 days.» Support answers within 2 days.
  right:
  - Logs are kept for 7 days
  - On the standard plan, backups last 30 days, but logs only 7 days
  - The standard plan keeps its audit trail for 7 days
  - Backups outlive logs, at 30 days against 7 days
  - Backups and logs are kept for 30 and 7 days
  - 标准方案的日志保留 7 天
  subject:
  - The standard plan keeps logs for 30 days
  - The standard plan keeps backups for 7 days
  - Backups are kept for 7 days
  - Logs last 30 days, and backups 7 days
- source: «核心业务必须在 4 小时内恢复，一般业务应在 24 小时内恢复。»«增量备份每晚执行，全量备份每周执行一次。»
  right:
  - 核心业务的恢复时限是 4 小时
  - 一般业务可以放宽到 24 小时，核心业务则为 4 小时
  - 对于一般业务，恢复时限为 24 小时
  - 非核心业务的时限是 24 小时
  - 系统每天做增量备份
  - 全量备份每星期一次，增量备份每天夜里进行
  - Full backups run weekly
  subject:
  - 核心业务必须在 24 小时内恢复
  - 一般业务的恢复时限为 4 小时
  - 对于核心业务，恢复时限为 24 小时
  rate: [增量备份每周执行, 全量备份每晚执行一次, 全量备份每月执行一次, Full backups run monthly]
- source: «Revenue rose from $40 million in 2022 to $45 million in 2023, while costs fell by 8%.» Staff numbers grew by 3%.
  right:
  - Revenue reached $45 million in 2023
  - In 2022, revenue came to $40 million
  - Revenue was $45 million in 2023, up from $40 million
  - Between 2022 and 2023 revenue grew from $40 million to $45 million
  - Costs were down 8% in 2023
  - Revenue stood at $40 million before it rose in 2023
  subject:
  - Revenue was $45 million in 2022
  - Revenue went from $45 million to $40 million
  - Revenue rose to $40 million
  - Staff numbers grew by 8%
- source: «The company was founded in 1998 and went public in 2011.» It moved to Leeds in 2015.
  right: [It has been listed since 2011, "Founded in 1998, the company went public in 2011", The company dates from 1998, The company floated in 2011]
  subject: [The company was founded in 2011, It went public in 1998, The company moved to Leeds in 2011]
- source: |
    ## Basic

    «The mailbox holds 50 GB.»

    ## Premium

    The mailbox holds 100 GB. Attachments in a mailbox may be 2 GB.
  right: [Basic has a mailbox of 50 GB, "Mail storage is capped at 50 GB, half of what Premium offers", Users can store 50 GB of mail and attachments]
  subject: [The Premium mailbox holds 50 GB]
- source: «The default timeout is 30 seconds.» A failed request is retried after a default delay of 5 seconds.
  right: [By default a request is abandoned after 30 seconds, Requests time out after 30 seconds]
  subject: [A failed request is retried after 30 seconds]
- source: «A licence costs $12 per user per month, and snapshots are taken daily.» Each site gets a manager.
  right:
  - Each user costs $12 a month
  - The monthly price is $12 per seat
  - Snapshots are made every day
  - A snapshot is taken once a day
  - 每人每月 12 美元
  - A licence is $12/user/month
  - That is $12 a month × 12 = $144 a year
  rate:
  - A licence costs $12 per site per month
  - A licence costs $12 per user per year
  - Snapshots are taken weekly
  - Snapshots are taken every hour
  - 每个站点每月 12 美元
  - The annual price is $12 per user
- source: «授权费为每用户每年 300 元，数据库每晚自动备份。»上门服务每次 800 元。
  right: [每人每年需付 300 元, 每位用户的年费是 300 元, 数据库每天都会备份, 授权费为 300 元/用户/年, The database is backed up nightly]
  rate: [授权费为每站点每年 300 元, 授权费为每用户每月 300 元, 数据库每周自动备份, 每台设备每年 300 元, 月费为每用户 300 元]
  subject: [上门服务每次 300 元]
- source: «Keys are rotated every 24 hours, and the limit is 100 requests per token.»
  right: [Keys are rotated daily, Each token may make 100 requests, The limit per token is 100 requests]
  rate: [Keys are rotated weekly, The limit is 100 requests per project]
- source: «甲公司报价 42 万元，交货期 30 天。»«乙公司报价 61 万元，交货期 15 天。»
  right:
  - 甲公司更便宜，报价 42 万元，但要 30 天才能交货
  - 乙公司比甲公司贵，为 61 万元
  - 两家公司的报价在 42 万元至 61 万元之间
  - 甲（42 万元）低于乙（61 万元）
  - 乙公司交货快，只需 15 天
  subject: [乙公司报价 42 万元, 甲公司的交货期为 15 天, 甲公司报价 42 万元，交货期 15 天, 甲（61 万元）高于乙（42 万元）]
- source: |
    «Limits of the free tier:
    - Storage: 5 GB
    - Transfer: 20 GB
    - Largest file: 1 GB»
  right: [The free tier has 5 GB of storage and 20 GB of transfer, No file may exceed 1 GB, The free tier lets you keep 5 GB of files]
  subject: [The free tier has 20 GB of storage, The largest file is 5 GB]
- source: «In the trial, 62% of patients on the drug improved, compared with 35% of those on placebo; 4% withdrew.»
  right:
  - The drug helped 62% of patients
  - Only 35% of placebo patients improved
  - In the trial, 35% of the control group improved
  - The drug beat placebo by 62% to 35%
  - 4% of patients left the trial
  subject: [On placebo 62% improved, 35% of patients on the drug improved, 35% withdrew]
