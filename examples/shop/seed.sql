-- Everyone and every address here is fictional.

INSERT INTO customers (id, name) VALUES
  (1, 'Alice Chen'), (2, '王芳'), (3, 'Ben Carter'), (4, '李伟'), (5, 'Maya Patel'), (6, '张敏'), (7, 'Tom Reed');

INSERT INTO orders (id, customer, item, status, address) VALUES
  (1001, 1, 'Wireless headphones', 'delivered', '18 Maple Lane, Shanghai'),
  (1002, 2, '笔记本电脑',          'delivered', '北京市朝阳区青竹路 8 号'),
  (1003, 3, 'Desk lamp',           'paid',      '42 Harbour Street, Shenzhen'),
  (1004, 4, '机械键盘',            'shipped',   '杭州市西湖区桂雨巷 21 号'),
  (1005, 5, 'Standing desk',       'shipped',   '7 Orchard Walk, Chengdu'),
  (1006, 6, '龙井茶礼盒',          'paid',      '南京市玄武区梧桐里 5 号'),
  (1007, 1, 'USB-C cable',         'cancelled', '18 Maple Lane, Shanghai'),
  (1008, 2, '显示器',              'paid',      '北京市朝阳区青竹路 8 号'),
  (1009, 3, 'Travel backpack',     'delivered', '42 Harbour Street, Shenzhen'),
  (1010, 4, '保温杯',              'refunded',  '杭州市西湖区桂雨巷 21 号'),
  (1011, 5, 'Espresso machine',    'paid',      '7 Orchard Walk, Chengdu'),
  (1012, 6, '电动牙刷',            'cancelled', '南京市玄武区梧桐里 5 号');

INSERT INTO payments (order_id, amount, day) VALUES
  (1001,  29900, date('now', '-7 days')),
  (1002, 689900, date('now', '-6 days')),
  (1003,  15950, date('now', '-5 days')),
  (1004,  54900, date('now', '-5 days')),
  (1005, 239900, date('now', '-4 days')),
  (1006,  38800, date('now', '-3 days')),
  (1008, 149900, date('now', '-3 days')),
  (1009,  42990, date('now', '-2 days')),
  (1010,   8900, date('now', '-2 days')),
  (1010,  -8900, date('now', '-1 day')),
  (1011, 328000, date('now', '-1 day'));

INSERT INTO accounts (name, balance) VALUES ('operating', 8650000), ('reserve', 25000000), ('marketing', 1200000);

INSERT INTO staff (name, permission) VALUES ('Nora', 'manager'), ('Sam', 'viewer'), ('小林', 'editor'), ('小周', 'viewer');

INSERT INTO articles (title, text, keywords) VALUES
  ('Refunds', 'An order can be refunded in full or in part, up to what was paid. Refunds over ¥2,000 need two people from finance.', '["refund", "return", "money back"]'),
  ('Shipping', 'Paid orders ship within two working days and arrive in three to five more.', '["ship", "deliver", "arrive"]'),
  ('Changing an address', 'The address can be changed until the order ships. After that, the customer must ask the courier.', '["address"]'),
  ('Warranty', 'Electronics are covered for twelve months from delivery. Accidental damage is not covered.', '["warranty", "repair", "broken"]'),
  ('退款', '订单可全额或部分退款，但不得超过实付金额。超过 ¥2,000 的退款需两位财务人员确认。', '["退款", "退货", "退钱"]'),
  ('配送', '已付款的订单在两个工作日内发货，再过三至五个工作日送达。', '["配送", "发货", "物流", "快递"]'),
  ('修改地址', '发货前可以修改收货地址。发货后请顾客联系快递公司。', '["地址"]'),
  ('保修', '电子产品自签收起保修十二个月，意外损坏不在保修范围内。', '["保修", "维修", "坏"]');
